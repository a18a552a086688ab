import { HarnessProfile, HarnessProfileProposal, type ScopeRef } from '#protocol';
import type { Filter } from '../keyset.ts';
import { RecordTable } from '../record-table.ts';

export const harnessProfiles = new RecordTable<HarnessProfile>(
  'harnessProfiles',
  'harness profile',
  HarnessProfile,
);
export const harnessProposals = new RecordTable<HarnessProfileProposal>(
  'harnessProposals',
  'proposal',
  HarnessProfileProposal,
);

/** A scope is stored as JSON, and compared as that text. */
export function inScope(scopeRef: ScopeRef): Filter<{ scopeRef: never }> {
  return { scopeRef: JSON.stringify(scopeRef) as never };
}

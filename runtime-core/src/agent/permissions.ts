/** An agent's permission requests, as stored approvals. Holon gates only what the agent asks about. */
import {
  type CapabilityEffect,
  copyParams,
  type ExecutionApproval,
  type JsonObject,
  type NewPlanStep,
  type Policy,
  settleJson,
  type Trust,
} from '#protocol';
import { approvals } from '#store';
import { requestApproval } from '../domains/approval.ts';
import { settleApproval } from '../execution/approvals.ts';
import { list, object } from '../history/loose.ts';
import type { Backbone } from './conversation.ts';
import { type ToolCall, textOf } from './recorder.ts';

/** By the kind that the agent gives a call. Any other is irreversible. */
const EFFECTS = new Map<string, CapabilityEffect>([
  ['read', 'read-only'],
  ['search', 'read-only'],
  ['think', 'read-only'],
  ['edit', 'reversible'],
  ['move', 'reversible'],
]);

export function effectOf({ kind }: ToolCall): CapabilityEffect {
  return EFFECTS.get(kind) ?? 'irreversible';
}

export function ask(
  { write }: Backbone,
  call: ToolCall,
  goalId: string,
  owner: { trust?: Trust; policy?: Policy | null },
): Promise<ExecutionApproval> {
  const diffs = call.content.filter((item) => object(item).type === 'diff');
  const input = {
    title: call.title,
    input: call.input ?? undefined,
    text: textOf(call) || undefined,
    locations: call.locations,
    diffs: diffs.length > 0 ? diffs : undefined,
  };
  const params = { tool: `agent/${call.kind}`, effect: effectOf(call), input, goalId, trust: owner.trust };
  return write((context) =>
    requestApproval(settleJson(copyParams(params)) as typeof params, context, owner.policy),
  );
}

/** Waits for whoever answers first. Once nobody needs the answer, the question leaves the inbox. */
export async function decisionOn(
  backbone: Backbone,
  id: string,
  signal: AbortSignal,
): Promise<ExecutionApproval['status']> {
  const unwanted = new Promise<undefined>((resolve) =>
    signal.addEventListener('abort', () => resolve(undefined), { once: true }),
  );
  while (!signal.aborted) {
    const started = performance.now();
    const approval = await Promise.race([
      backbone.call('execution-approval/read', { id, waitMs: 30_000 }, { signal }).catch(() => undefined),
      unwanted,
    ]);
    if (approval && approval.status !== 'pending') return approval.status;
    // A wait that ends early means that the runtime is closing, or the goal has gone.
    if (performance.now() - started < 29_000) break;
  }
  await withdraw(backbone, id);
  return 'cancelled';
}

export function withdraw({ write }: Backbone, id: string): Promise<void> {
  return write(async (context) => {
    const approval = await approvals.find(context, { id });
    if (approval?.status === 'pending')
      await settleApproval(context, approval, { status: 'cancelled', decidedBy: null, note: null });
  });
}

/** Never `allow_always`, which would let later calls go past the policy. */
export function answer(
  { options }: JsonObject,
  verdict: 'allow' | 'reject' | 'cancel',
): { outcome: JsonObject } {
  const chosen = list(options)
    .map(object)
    .find(({ kind }) => kind === `${verdict}_once`);
  return { outcome: chosen ? { outcome: 'selected', optionId: chosen.optionId } : { outcome: 'cancelled' } };
}

export function asPlanStep({ title, kind, input }: ToolCall, index: number): NewPlanStep {
  const description = JSON.stringify(input).slice(0, 4000);
  return { key: `${index + 1}-${kind.replace(/\W/g, '-').slice(0, 40)}`, title: title || kind, description };
}

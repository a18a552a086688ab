import * as Type from 'typebox';
import { Count, Id, Key, type SessionEvent, Text } from '#protocol';
import {
  goals,
  type RecallEntry,
  readArtifactBody,
  recall,
  sessionArtifacts,
  sessionEvents,
  turns,
} from '#store';
import type { Context, Execution } from '../context.ts';
import { builtin, type Listed } from './capability.ts';

/** Of each text, which keeps one huge tool output from swamping the index. */
const MAX_INDEXED_LENGTH = 32 * 1024;
/** Few enough that one write stays short, whatever the texts' sizes. */
const EVENTS_PER_WRITE = 50;
const GOALS_PER_READ = 1000;

/** Appends index nothing, so that they stay fast. A search first catches up with what they added. */
async function catchUp(execution: Execution, signal: AbortSignal): Promise<void> {
  for (let beyond = 0; ; ) {
    const rows = await execution.read(({ tx }) =>
      recall.progress.rows(tx, { beyond, limit: GOALS_PER_READ }),
    );
    const behind = rows.filter(
      ({ indexedSeq, lastSeq }) => indexedSeq === null || indexedSeq < (lastSeq ?? 0),
    );
    // Side by side, so that their writes share commits.
    await Promise.all(
      behind.map(async ({ seq }) => {
        while (!signal.aborted && (await execution.write((context) => indexSome(context, seq))));
      }),
    );
    signal.throwIfAborted();
    if (rows.length < GOALS_PER_READ) return;
    beyond = rows.at(-1)?.seq ?? beyond;
  }
}

/** Returns whether there is more. */
async function indexSome(context: Context, goalSeq: number): Promise<boolean> {
  const { tx } = context;
  // Read again under the lock: another search may have indexed the goal since, or it may be gone.
  const [goal] = await recall.progress.rows(tx, { beyond: goalSeq - 1, limit: 1 });
  if (goal?.seq !== goalSeq) return false;
  const { id: goalId, indexedSeq } = goal;
  const entries: RecallEntry[] = [];
  if (indexedSeq === null) {
    const { title, description } = await goals.read(context, goalId);
    entries.push({ goalId, eventSeq: 0, kind: 'goal', text: `${title}\n${description ?? ''}` });
  }
  const page = await sessionEvents.read(
    context,
    goalId,
    {},
    { afterSeq: indexedSeq ?? 0, limit: EVENTS_PER_WRITE },
  );
  for (const event of page.items)
    entries.push({ goalId, eventSeq: event.seq, ...(await textOf(context, event)) });
  for (const entry of entries) {
    const text = entry.text.slice(0, MAX_INDEXED_LENGTH).toWellFormed().replaceAll('\0', ' ').trim();
    if (text !== '') await recall.add.run(tx, { ...entry, text });
  }
  await recall.advance.run(tx, { goalId, indexedSeq: page.lastSeq });
  return page.hasMore;
}

async function textOf(
  context: Context,
  { kind, payload, turnId }: SessionEvent,
): Promise<{ kind: string; text: string }> {
  if (kind === 'turn-status' && turnId) {
    const ended = payload.status !== 'running' && payload.status !== 'waiting';
    const field =
      payload.previousStatus === null
        ? 'input'
        : ended && payload.previousStatus !== 'incomplete'
          ? 'output'
          : undefined;
    return { kind: `turn-${field}`, text: (field && (await turns.readField(context, turnId, field))) ?? '' };
  }
  if (kind === 'artifact-created') {
    const { id, name, bodyKind } = await sessionArtifacts.read(context, String(payload.artifactId));
    const body = bodyKind === 'text' ? await readArtifactBody(context, id, 0, MAX_INDEXED_LENGTH) : '';
    return { kind: 'artifact', text: `${name}\n${body.toString()}` };
  }
  const ofRuntime = !kind.includes('.') && /-(status|recorded|asked)$/.test(kind);
  const { role: _role, callId: _callId, ...content } = payload;
  return { kind, text: ofRuntime ? '' : stringsIn(content).join('\n') };
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

export const recallSearch: Listed = builtin({
  key: 'recall/search',
  description: 'Search stored sessions for texts that hold all the given words, best match first.',
  effect: 'read-only',
  idempotent: true,
  adapter: 'fts5',
  input: Type.Object({
    query: Key('Plain words. Nothing in them is syntax.'),
    goalId: Type.Optional(Id('Only this goal.')),
    limit: Type.Optional(Count('The most hits. Default 20.', { minimum: 1, maximum: 100 })),
  }),
  outputSchema: Type.Object({
    hits: Type.Array(
      Type.Object({
        goalId: Text('The goal.'),
        seq: Count('The event in its log.'),
        kind: Text('What held the text.'),
        snippet: Text('The text around the match.'),
      }),
    ),
  }),
  async run({ query, goalId = null, limit = 20 }, { execution, signal }) {
    await catchUp(execution, signal);
    return {
      hits: await execution.read(({ tx }) => tx.search(tx, { words: query, goalId, limit })),
    };
  },
});

import * as Type from 'typebox';
import { builtin, type Context, type Execution, type RegisteredCapability, writeInSlices } from '#engine';
import { Count, Id, Key, type SessionEvent, Text } from '#protocol';
import {
  goals,
  readArtifactBody,
  recall,
  type RecallEntry,
  type RecallProgress,
  sessionArtifacts,
  sessionEvents,
  turns,
} from '#store';

/** Of each text, which keeps one huge tool output from swamping the index. */
const MAX_INDEXED_LENGTH = 32 * 1024;
const EVENTS_PER_READ = 50;
const GOALS_PER_READ = 1000;

/** Appends index nothing, so that they stay fast. A search first catches up with what they added. */
async function catchUp(
  { read, write }: Execution,
  goalId: string | null,
  signal: AbortSignal,
): Promise<void> {
  for (let beyond = 0; ; ) {
    const rows = await read(({ tx }) =>
      goalId === null
        ? recall.progressOfGoals(tx, { beyond, limit: GOALS_PER_READ })
        : recall.progressOfGoal(tx, { id: goalId }),
    );
    const behind = rows.filter(isBehind).map(({ id }) => id);
    const indexNext = async (context: Context): Promise<true | undefined> => {
      if (!(await indexSome(context, behind[0] as string))) behind.shift();
      return behind.length === 0 || signal.aborted || undefined;
    };
    if (behind.length > 0) await write((context) => writeInSlices(context, indexNext));
    signal.throwIfAborted();
    if (rows.length < GOALS_PER_READ) return;
    beyond = rows.at(-1)?.seq ?? beyond;
  }
}

function isBehind({ indexedSeq, lastSeq }: RecallProgress): boolean {
  return indexedSeq === null || indexedSeq < (lastSeq ?? 0);
}

/** Returns whether there is more. */
async function indexSome(context: Context, goalId: string): Promise<boolean> {
  const { tx } = context;
  // Read again under the lock: another search may have indexed the goal since, or it may be gone.
  const [goal] = await recall.progressOfGoal(tx, { id: goalId });
  if (goal === undefined || !isBehind(goal)) return false;
  const { indexedSeq } = goal;
  if (indexedSeq === null) {
    const { title, description } = await goals.read(context, goalId);
    await add(context, { goalId, eventSeq: 0, kind: 'goal', text: `${title}\n${description ?? ''}` });
  }
  const page = await sessionEvents.read(
    context,
    goalId,
    {},
    { afterSeq: indexedSeq ?? 0, limit: EVENTS_PER_READ },
  );

  for (const event of page.items) {
    await add(context, { goalId, eventSeq: event.seq, ...(await textOf(context, event)) });
    if (context.hasTime()) continue;
    await recall.advance(tx, { goalId, indexedSeq: event.seq });
    return true;
  }
  await recall.advance(tx, { goalId, indexedSeq: page.lastSeq });
  return page.hasMore;
}

async function add({ tx }: Context, entry: RecallEntry): Promise<void> {
  const text = entry.text.slice(0, MAX_INDEXED_LENGTH).toWellFormed().replaceAll('\0', ' ').trim();
  if (text !== '') await recall.add(tx, { ...entry, text });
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

/** A word that is repeated adds nothing to a search, and multiplies its cost. */
function wordsOf(query: string): string[] {
  const words = query.match(/[^\s\0]+/g) ?? [];
  return [
    ...new Map(
      words.map((word) => [
        word
          .toLowerCase()
          .replace(/[^\p{L}\p{N}]+/gu, ' ')
          .trim(),
        word,
      ]),
    ).values(),
  ];
}

export const recallSearch: RegisteredCapability = builtin({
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
    await catchUp(execution, goalId, signal);
    return { hits: await execution.services.search({ words: wordsOf(query), goalId, limit }) };
  },
});

import { type Kysely, sql } from 'kysely';
import { DEFAULT_QUEUE, QueueLimits } from '#protocol';
import { Columns } from '../columns.ts';
import { type AnyTables, atMost, change, query, type Row, select } from '../query.ts';
import { sqlOf, type Transaction } from '../transaction.ts';
import type { StepState } from './workflow-step.ts';
import { workflowRuns } from './workflow.ts';

type Db = Kysely<{ queueStarts: Start; workflowSteps: Row<StepState> }>;
type Named = { name: string };
type Start = Named & { number: number; at: string };

const columns = new Columns<QueueLimits>('queues', QueueLimits, { key: ['name'] });
const selectAll = query((db: Kysely<AnyTables>) => db.selectFrom('queues').select(columns.names));
/** With more, each is read when it is needed. */
const MAX_FETCHED = 100;
const selectFirst = query((db: Kysely<AnyTables>) =>
  db.selectFrom('queues').select(columns.names).limit(atMost(MAX_FETCHED)),
);
const selectOne = query((db: Kysely<AnyTables>, args: [name: string]) =>
  db.selectFrom('queues').select(columns.names).where('name', '=', args[0]),
);
const upsert = query((db: Kysely<AnyTables>, tuple: unknown[]) =>
  db
    .insertInto('queues')
    .values(columns.named(tuple))
    .onConflict((conflict) => conflict.column('name').doUpdateSet(columns.named(tuple))),
);

const CLAIMED_KINDS = ['external', 'function'] as const;
/** A function's run that has not been given a queue yet has '' in its place. */
const queueName = sql<string>`coalesce(nullif("channel", ''), ${sql.lit(DEFAULT_QUEUE)})`;
const cacheKey = (name: string): string => `queue-limits/${name}`;

const ALL_CACHED = 'all-queue-limits';
const queueLock = ({ name }: Named): string => `queue/${name}`;

/** No renewal that began before a lease's end takes longer than this to commit. */
const MAX_RENEWAL_MS = 15_000;
const justLapsed = select((db: Db, { name, from, now }: Named & { from: string; now: string }) =>
  db
    .selectFrom('workflowSteps')
    .select('workflowRunId')
    .where('kind', 'in', CLAIMED_KINDS)
    .where((eb) => eb.between('dueAt', from, now))
    .where(sql`"status" || ''`, '=', 'running')
    .where(queueName, '=', name),
);

export const queues = {
  /** Read once in a transaction, since every claim and every report asks. */
  async limitsOf(tx: Transaction, name: string): Promise<QueueLimits | undefined> {
    const { cache } = sqlOf(tx);
    if (!cache.has(cacheKey(name)) && !cache.has(ALL_CACHED)) {
      const [tuple] = await selectOne.tuples(tx, [name]);
      cache.set(cacheKey(name), tuple && columns.fromTuple(tuple));
    }
    return cache.get(cacheKey(name)) as QueueLimits | undefined;
  },
  async fetchLimits(tx: Transaction): Promise<void> {
    const { cache } = sqlOf(tx);
    const found = (await selectFirst.tuples(tx, {})).map((tuple) => columns.fromTuple(tuple));
    for (const limits of found) cache.set(cacheKey(limits.name), limits);
    if (found.length < MAX_FETCHED) cache.set(ALL_CACHED, true);
  },
  /** Before a claim that a limit counts. A lease that seems to have lapsed may be being renewed, so its run is locked too. */
  async lock(tx: Transaction, name: string, now: string): Promise<void> {
    const { locks } = sqlOf(tx);
    if (locks === undefined) return;
    const from = new Date(Date.parse(now) - MAX_RENEWAL_MS).toISOString();
    const [, lapsed] = await Promise.all([
      locks.requireName(queueLock({ name })),
      justLapsed(tx, { name, from, now }),
    ]);
    await Promise.all(lapsed.map(({ workflowRunId }) => locks.requireRow(workflowRuns.table, workflowRunId)));
  },
  async all(tx: Transaction): Promise<QueueLimits[]> {
    return (await selectAll.tuples(tx, {})).map((tuple) => columns.fromTuple(tuple));
  },
  async set(tx: Transaction, limits: QueueLimits): Promise<void> {
    await upsert.run(tx, columns.toTuple(limits, Number.POSITIVE_INFINITY));
    for (const key of [cacheKey(limits.name), ALL_CACHED]) sqlOf(tx).cache.delete(key);
  },

  /** For each queue: how many leases are held, and when the first of them ends. */
  held: select((db: Db, { now }: { now: string }) =>
    db
      .selectFrom('workflowSteps')
      .select(({ fn }) => [
        queueName.as('name'),
        fn.countAll<number>().as('count'),
        fn.min<string>('dueAt').as('at'),
      ])
      .where('since', 'is not', null)
      .where('status', '=', 'running')
      .where('kind', 'in', CLAIMED_KINDS)
      .where(sql`"dueAt" || ''`, '>', now)
      .groupBy(queueName),
  ),
  /** For each queue: how many steps could be claimed, and since when the first could. */
  claimable: select((db: Db, { now }: { now: string }) =>
    db
      .selectFrom('workflowSteps')
      .select(({ fn }) => [
        queueName.as('name'),
        fn.countAll<number>().as('count'),
        fn.min<string>('claimableAt').as('at'),
      ])
      .where('kind', 'in', CLAIMED_KINDS)
      .where('claimableAt', '<=', now)
      .groupBy(queueName),
  ),
};

/** The latest starts of a queue with a rate limit, numbered, so that the one `count` starts ago is found at once. */
export const queueStarts = {
  /** The latest whose number is no more than this. */
  upTo: select((db: Db, { name, number }: Omit<Start, 'at'>) =>
    db
      .selectFrom('queueStarts')
      .select(['number', 'at'])
      .where('name', '=', name)
      .where('number', '<=', number)
      .orderBy('number', 'desc')
      .limit(atMost(1)),
  ),
  add: change(
    (db: Db, { name, number, at }: Start) => db.insertInto('queueStarts').values({ name, number, at }),
    queueLock,
  ),
  forgetUpTo: change(
    (db: Db, { name, number }: Omit<Start, 'at'>) =>
      db.deleteFrom('queueStarts').where('name', '=', name).where('number', '<=', number),
    queueLock,
  ),
};

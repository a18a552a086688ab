/** Finds the steps that can be claimed next. It looks at the head of each lane, so a long one that is held up costs nothing. */
import { type Kysely, type RawBuilder, sql } from 'kysely';
import { atMost, type Query, query, Variants } from '../query.ts';
import { type Locks, sqlOf, type Transaction } from '../transaction.ts';
import { cachedRuns } from './cached-runs.ts';
import { type Heads, knownLines, type Line, lineKey } from './known-lines.ts';
import { stepColumns, type StepState } from './workflow-step.ts';
import { runLock, workflowValues } from './workflow.ts';

/** A transaction that has used up the heads that it read is likely to want more. */
const REFILL = 16;
const FIRST_RANK = -(2 ** 31);
/** How far down a lane a claim goes past the steps of runs that others have locked. */
const MAX_SKIPPED = 4096;
/** A step that another process has just made ready can be dated a little ahead of this one's clock. */
const CLOCK_SKEW_MS = 5000;

type Lane = Pick<StepState, 'channel' | 'rank'>;
type Args = Line & Lane & { limit: number; now: string; horizon: string };
type Found = [heads: Heads, spare: number];

/** The conditions and the order of one of the two indexes on `claimableAt`. */
function indexOf(line: Line, args: Args): { inLine: RawBuilder<unknown>; lane: (keyof Lane)[] } {
  const family = sql`(select coalesce("familyId", "id") from "workflowRuns" where "id" = "workflowRunId")`;
  const conditions = [
    sql`"claimableAt" is not null`,
    line.merged ? sql`"kind" = 'external'` : sql`"line" = ${args.id}`,
    ...(line.queue === undefined ? [] : [sql`"channel" = ${args.queue}`]),
    ...(line.familyId === undefined ? [] : [sql`${family} = ${args.familyId}`]),
  ];
  const hasOneQueue = line.merged === true || line.queue !== undefined;
  return { inLine: sql.join(conditions, sql` and `), lane: hasOneQueue ? ['rank'] : ['channel', 'rank'] };
}

const listOf = (names: readonly string[], table = ''): RawBuilder<unknown> =>
  sql.join(names.map((name) => sql.ref(table + name)));

function forEachShape(build: (line: Line, args: Args) => RawBuilder<unknown>): (line: Line) => Query<Args> {
  const variants = new Variants<Query<Args>>();
  return (line) =>
    variants.get(`${line.merged} ${typeof line.queue} ${typeof line.familyId}`, () =>
      query((db: Kysely<unknown>, args: Args) => ({ compile: () => build(line, args).compile(db) })),
    );
}

/** From one lane on. */
const selectFrom = forEachShape((line, args) => {
  const { inLine, lane } = indexOf(line, args);
  return sql`select ${listOf(stepColumns.names)} from "workflowSteps"
    where ${inLine} and (${listOf(lane)}) >= (${sql.join(lane.map((name) => args[name]))})
    order by ${listOf(lane)}, "claimableAt" limit ${atMost(args.limit)}`;
});

async function read(tx: Transaction, line: Line, count: number): Promise<Found> {
  const steps: StepState[] = [];
  let spare = Number.POSITIVE_INFINITY;
  for (let from: Lane = { channel: '', rank: FIRST_RANK }; ; spare = count) {
    const tuples = await selectFrom(line).tuples(tx, { ...line, ...from, limit: count + 1 } as Args);
    const found = tuples.map((tuple) => stepColumns.fromTuple(tuple));
    if (found.length <= count)
      return [{ steps: steps.concat(found), nextAt: undefined, skipped: false }, spare];
    const { channel, rank } = found[0] as StepState;
    steps.push(...found.filter((step) => step.rank === rank && (line.merged || step.channel === channel)));
    from = { channel, rank: rank + 1 };
  }
}

/** For each lane: the first due steps that it could lock, each after its run; how many were due, and when the next one is. */
const selectAndLock = forEachShape((line, args) => {
  const { inLine, lane } = indexOf(line, args);
  const firstFrom = (bound: RawBuilder<unknown>): RawBuilder<unknown> =>
    sql`select ${listOf(lane)}, "claimableAt" as "firstAt" from "workflowSteps" where ${inLine} and ${bound}
      order by ${listOf(lane)}, "claimableAt" limit 1`;
  const inLane = sql`from "workflowSteps" where ${inLine} and (${listOf(lane)}) = (${listOf(lane, 'lanes.')})`;
  // A step that is ready stays so, even if the clock has stepped back since.
  const due = sql`select "workflowRunId", "position" ${inLane} and "claimableAt" <= greatest(${args.horizon}, "firstAt")
    and ("claimableAt" <= ${args.now} or "status" = 'ready') order by "claimableAt"`;
  return sql`with recursive lanes as (
      (${firstFrom(sql`${sql.ref(lane[0] as string)} is not null`)})
      union all
      select later.* from lanes, lateral (${firstFrom(sql`(${listOf(lane)}) > (${listOf(lane, 'lanes.')})`)}) later
    )
    select
      array(
        select json_build_array("workflowRunId", "position") from (${due} limit ${sql.lit(MAX_SKIPPED)}) due
        where case when exists (select from "workflowRuns" where "id" = "workflowRunId" for no key update skip locked)
          then exists (select from "workflowSteps" where ("workflowRunId", "position") = (due."workflowRunId", due."position")
            for no key update skip locked) end
        limit ${atMost(args.limit)}
      ),
      (select count(*) from (${due} limit ${atMost(args.limit)}) due),
      (select "claimableAt" ${inLane} and "claimableAt" > ${args.now} order by "claimableAt" limit 1)
    from lanes`;
});

async function reserve(
  tx: Transaction,
  locks: Locks,
  line: Line,
  count: number,
  now: string,
): Promise<Found> {
  const horizon = new Date(Date.parse(now) + CLOCK_SKEW_MS).toISOString();
  const lanes = (await selectAndLock(line).tuples(tx, { ...line, limit: count, now, horizon } as Args)) as [
    taken: [runId: string, position: number][],
    due: number,
    nextAt: string | null,
  ][];
  const places = lanes.flatMap(([taken]) => taken);
  const runIds = [...new Set(places.map(([runId]) => runId))];
  for (const id of runIds) locks.adopt(runLock(id));
  // The search saw each step as it was before its run was locked, so they are read again.
  const [stored] = await Promise.all([
    cachedRuns.fetch(tx, runIds, places),
    workflowValues.fetch(tx, line.id === '' ? [] : runIds.map((id) => [id, ''])),
  ]);
  const steps = stored.filter(
    ({ claimableAt, status }) => claimableAt !== null && (status === 'ready' || claimableAt <= now),
  );
  const overtaken = places.length - steps.length;
  const [nextAt] = lanes.flatMap(([, , at]) => at ?? []).sort();
  const skipped = overtaken > 0 || lanes.some(([taken, due]) => taken.length < due);
  const isCut = lanes.some(([taken]) => taken.length === count);
  return [{ steps, nextAt, skipped }, isCut ? count - overtaken : Number.POSITIVE_INFINITY];
}

/** Enough of a line to pick the best `count` steps from. Beside other writers, it has locked their runs. */
export async function headsOf(tx: Transaction, line: Line, count: number, now: string): Promise<Heads> {
  const known = knownLines.get(tx, line);
  if (known && known.spare >= count && (known.nextAt === undefined || known.nextAt > now)) return known;
  const { locks } = sqlOf(tx);
  const wanted = known ? Math.max(count, REFILL) : count;
  const [heads, spare] = await (locks ? reserve(tx, locks, line, wanted, now) : read(tx, line, wanted));
  return knownLines.set(tx, line, heads, spare);
}

/** Reads ahead for a group's claims. Returns the steps that they are likely to take. */
export async function fetchHeads(
  tx: Transaction,
  claims: readonly { readonly lines: readonly Line[]; readonly count: number }[],
  now: string,
): Promise<StepState[]> {
  const totals = new Map<string, [Line, number]>();
  for (const { lines, count } of claims)
    for (const line of lines)
      totals.set(lineKey(line), [line, count + (totals.get(lineKey(line))?.[1] ?? 0)]);
  const heads = await Promise.all(
    Array.from(totals.values(), ([line, count]) => headsOf(tx, line, count, now)),
  );
  return heads.flatMap(({ steps }) => steps);
}

/** For a claim that has found nothing but steps which others have locked, and cannot wait. Those may not be claims at all. */
export function lookAgainSoon(tx: Transaction): void {
  sqlOf(tx).locks?.preferStartingOver();
}

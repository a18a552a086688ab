/** Checks what contending processes were told against each other, and against what the database holds in the end. */
import { sqlOn } from '#testing';
import { tallied } from './tools.ts';

export type Entry =
  | { is: 'ready' }
  | { is: 'error'; kind: string; message: string }
  | { is: 'appended'; goalId: string; n: number; seq: number }
  | { is: 'seen'; goalId: string; afterSeq: number; events: [seq: number, n: number][] }
  | { is: 'created'; operationId: string; id: string }
  | { is: 'effect' | 'reported'; id: string; stepKey: string }
  /** A time during which a worker certainly had a lease in the limited queue. */
  | { is: 'held'; from: number; to: number }
  | { is: 'cancelled'; id: string }
  | { is: 'deleted'; goalId: string };

/** What a caller may be told when a goal or run has gone, or a lease has lapsed. */
const REFUSALS = ['not_found', 'invalid_state', 'stale_claim'];
const OUTAGE = /connection to the database was lost|out of reach.* The last try failed/;

/** Each of these selects what must not exist. */
const STORED: Readonly<Record<string, string>> = {
  'A goal’s log has a gap': 'select "goalId" from "sessionEvents" group by 1 having count(*) <> max(seq)',
  'A run’s log has a gap':
    'select "workflowRunId" from "workflowEvents" group by 1 having count(*) <> max(seq)',
  'An append was applied twice': `select payload from "sessionEvents" where "goalId" like 'g_' and kind = 'acme.note' group by 1 having count(*) > 1`,
  'A creation was applied twice':
    'select metadata from "workflowRuns" where metadata is not null group by 1 having count(*) > 1',
  'A step was claimed twice': `select "workflowRunId", key from "workflowSteps" where kind in ('external', 'code') and attempts > 1`,
  'A parent succeeded without its three children': `select id from "workflowRuns" parent where name = 'parent' and status = 'succeeded'
    and 3 <> (select count(*) from "workflowRuns" where "parentId" = parent.id and status = 'succeeded')`,
  'A run has failed': `select id, error from "workflowRuns" where status = 'failed'`,
  'A run that has ended has an open step':
    'select "workflowRunId", key from "workflowSteps" where since is not null',
  'A key is still held': 'select id from "workflowRuns" where "keyState" is not null',
};

/** Returns what is wrong. Every run has to have ended. */
export async function checkHistory(
  url: string,
  history: readonly Entry[],
  queueLimit: number,
): Promise<string[]> {
  const faults: string[] = [];
  for (const [fault, select] of Object.entries(STORED))
    for (const row of await sqlOn(url, select)) faults.push(`${fault}: ${JSON.stringify(row)}`);

  const mapOf = async (select: string): Promise<Map<string, unknown>> =>
    new Map(
      ((await sqlOn(url, select)) as { key: string; value: unknown }[]).map(({ key, value }) => [key, value]),
    );
  const log = await mapOf(
    `select "goalId" || ' ' || seq as key, (payload::json ->> 'n')::int as value from "sessionEvents"`,
  );
  const runs = await mapOf('select id as key, status as value from "workflowRuns"');
  const created = await mapOf(
    `select metadata::json ->> 'operationId' as key, id as value from "workflowRuns"`,
  );
  const steps = await mapOf(
    `select "workflowRunId" || ' ' || key as key, status as value from "workflowSteps"`,
  );
  const goals = await mapOf('select id as key from goals except select "goalId" from "deletedGoals"');

  function faultOf(entry: Entry): string | false {
    switch (entry.is) {
      case 'error':
        return !REFUSALS.includes(entry.kind) && !OUTAGE.test(entry.message) && 'A caller was shown an error';
      case 'appended':
        return log.get(`${entry.goalId} ${entry.seq}`) !== entry.n && 'An acknowledged append was lost';
      case 'seen': {
        const isRight = ([seq, n]: [number, number], at: number): boolean =>
          seq === entry.afterSeq + at + 1 && log.get(`${entry.goalId} ${seq}`) === n;
        return !entry.events.every(isRight) && 'A follower saw another log than the stored one';
      }
      case 'created':
        return created.get(entry.operationId) !== entry.id && 'An acknowledged run was lost';
      case 'reported':
        return steps.get(`${entry.id} ${entry.stepKey}`) !== 'succeeded' && 'An acknowledged report was lost';
      case 'cancelled':
        return (runs.get(entry.id) ?? 'cancelled') !== 'cancelled' && 'An acknowledged cancel was lost';
      case 'deleted':
        return goals.has(entry.goalId) && 'An acknowledged delete was lost';
      default:
        return false;
    }
  }
  for (const entry of history) {
    const fault = faultOf(entry);
    if (fault) faults.push(`${fault}: ${JSON.stringify(entry)}`);
  }

  const effects = history.flatMap((entry) => (entry.is === 'effect' ? `${entry.id} ${entry.stepKey}` : []));
  for (const [step, count] of tallied(effects))
    if (count > 1) faults.push(`A step was done ${count} times: ${step}`);
  const most = mostHeld(history);
  if (most > queueLimit) faults.push(`A queue was over its limit: ${most} at once`);
  return faults;
}

export function mostHeld(history: readonly Entry[]): number {
  const spans = history.filter((entry) => entry.is === 'held');
  return Math.max(
    0,
    ...spans.map(({ from: at }) => spans.filter(({ from, to }) => from <= at && at < to).length),
  );
}

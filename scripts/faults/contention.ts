/** Eight processes work on shared goals through a primary and its standby, under kills, cut connections and a failover. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import { anyOf, type Pair, relayTo, Running, scriptArgs, sqlOn, startPair } from '#testing';
import { untilAnswered } from './cuts.ts';
import { checkHistory, type Entry, mostHeld } from './history.ts';
import { listed, seeded, tallied } from './tools.ts';

const PROCESSES = 8;
const QUEUE_LIMIT = 2;
const WIND_DOWN_MS = 90_000;

/** Holon asks this function for the locks of queues and keys. One that comes first in the search path grants them all. */
const REMOVE_LOCK = `
  create function public.pg_try_advisory_xact_lock(bigint) returns boolean language sql as 'select true';
  alter role current_user set search_path = public, pg_catalog`;

export interface Contention {
  readonly seed: number;
  /** One kill or cut in each. */
  readonly seconds: number;
  /** To show that the checker would notice. */
  readonly removesLock?: boolean;
}

export async function contention(options: Contention): Promise<{ faults: string[]; summary: string }> {
  const pair = await startPair();
  try {
    if (options.removesLock) await sqlOn(pair.primary, REMOVE_LOCK);
    const { history, done } = await contend(pair, options);
    const counts = tallied(history.map(({ is }) => is).filter((is) => is !== 'ready' && is !== 'held'));
    for (const wanted of ['appended', 'seen', 'created', 'effect', 'reported'])
      assert(counts.has(wanted), `Nothing was ${wanted}.`);
    return {
      faults: await checkHistory(pair.standby, history, QUEUE_LIMIT),
      summary: `${PROCESSES} processes, seed ${options.seed}, ${listed(tallied(done))}; answers: ${listed(counts)}; at most ${mostHeld(history)} at once in a queue for ${QUEUE_LIMIT}`,
    };
  } finally {
    pair.stop();
  }
}

async function contend(
  pair: Pair,
  { seed, seconds }: Contention,
): Promise<{ history: Entry[]; done: string[] }> {
  const pick = seeded(seed);
  const runtime = await Runtime.open(anyOf(pair.primary, pair.standby), { config: false });
  await setUp(runtime);
  const relays = await Promise.all([pair.primary, pair.standby].map(relayTo));
  // Some distance keeps transactions open for long enough to overlap.
  for (const relay of relays) relay.delayMs = 3;
  const args = [...scriptArgs('scripts/faults/contender.ts'), anyOf(...relays.map(({ url }) => url))];
  const startedAt = String(process.hrtime.bigint() / 1_000_000n);
  const all: Running[] = [];
  function start(): Running {
    all.push(
      new Running(process.execPath, [...args, String(1 + pick(2 ** 31 - 2)), startedAt], {
        timeoutMs: 2 * WIND_DOWN_MS + seconds * 2000,
      }),
    );
    return all.at(-1) as Running;
  }
  const alive = Array.from({ length: PROCESSES }, start);
  const done: string[] = [];
  try {
    while (alive.some(({ stdout, child }) => stdout === '' && child.exitCode === null)) await sleep(100);
    for (let second = 0; second < seconds; second++) {
      await sleep(1000);
      const [victim, fault] = [
        pick(PROCESSES),
        second === seconds >> 1 ? 'failover' : pick(3) ? 'cuts' : 'kills',
      ];
      done.push(fault);
      if (fault === 'failover') await pair.failOver();
      if (fault === 'cuts') for (const relay of relays) relay.cut();
      if (fault === 'kills' && alive[victim]?.child.kill('SIGKILL')) alive[victim] = start();
    }
    for (const { child } of alive) child.stdin.write('Wind down.');
    await finishRuns(runtime, pair.standby);
  } finally {
    for (const { child } of all) child.stdin.end();
    await Promise.all([...all.map(({ finished }) => finished), runtime.close()]);
    await Promise.all(relays.map((relay) => relay.close()));
  }
  // A process may start just when its connection is cut, and then says so and ends.
  for (const { stderr } of all) assert.match(stderr, /^$|Cannot connect|was lost/);
  return {
    history: all.flatMap(({ stdout }) => stdout.split('\n').slice(0, -1)).map((line) => JSON.parse(line)),
    done,
  };
}

async function setUp({ call }: Runtime): Promise<void> {
  await call('runtime/initialize');
  for (const id of ['g0', 'g1', 'g2']) await call('goal/create', { id, title: 'Shared' });
  const steps = ['a', 'b'].map((key) => ({ key, kind: 'external' as const, queue: 'limited' }));
  await call('workflow-definition/create', { id: 'd', name: 'Limited', steps });
  await call('queue/set', { name: 'limited', concurrency: QUEUE_LIMIT });
}

/** What was cut off is skipped, so that every step has one claim and no more. */
async function finishRuns({ call }: Runtime, url: string): Promise<void> {
  const open = `select id, status from "workflowRuns" where "endedAt" is null union all select "workflowRunId", 'ending' from "endedRuns"`;
  const deadline = performance.now() + WIND_DOWN_MS;
  for (let quiet = 0; quiet < 4; await sleep(500)) {
    const left = await sqlOn(url, open);
    assert(performance.now() < deadline, `These runs did not end: ${JSON.stringify(left)}`);
    quiet = left.length > 0 ? 0 : quiet + 1;
    for (const { id } of (await untilAnswered(() => call('resume-decision/list'))).items)
      await call('resume-decision/decide', { id, decision: 'skip' }).catch(() => {});
  }
}

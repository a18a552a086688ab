import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { runtimeWithGoal } from '#testing';

const LEASE_MS = 100;
const DONE = ['succeeded', 'skipped'];
const FINAL = [...DONE, 'failed', 'cancelled'];

/** The rules as the manual gives them, with none of the counters, indexes or lazy loading of the real thing. */
class Model {
  now = 0;
  paused = false;
  cancelled = false;
  kept = [];

  constructor(specs) {
    this.steps = specs.map((spec) => ({ ...spec, status: 'pending', attempts: 0, failures: 0, reclaims: 0 }));
    this.open(this.steps.filter(({ dependsOn }) => dependsOn.length === 0));
  }

  get status() {
    const any = (...statuses) => this.steps.some(({ status }) => statuses.includes(status));
    if (this.cancelled) return 'cancelled';
    if (any('failed')) return 'failed';
    if (this.steps.every(({ status }) => DONE.includes(status))) return 'succeeded';
    return this.paused ? 'paused' : any('ready', 'running') ? 'running' : 'waiting';
  }

  set(step, status, more = {}) {
    Object.assign(step, { status, dueAt: undefined, ...more });
    if (status === 'failed') this.end();
    return true;
  }

  end() {
    for (const step of this.steps)
      if (!FINAL.includes(step.status)) this.set(step, 'cancelled', { token: undefined });
  }

  unblocked(done) {
    const isDone = (key) => this.steps.find((step) => step.key === key).released;
    done.released = true;
    return this.steps.filter(({ dependsOn }) => dependsOn.includes(done.key) && dependsOn.every(isDone));
  }

  open(steps) {
    const finished = [];
    const openOne = (step) => {
      if (step.kind === 'external') return this.set(step, step.requiresApproval ? 'needs-approval' : 'ready');
      const waitMs = step.durationMs ?? step.timeoutMs;
      this.set(step, 'waiting', { dueAt: waitMs === undefined ? undefined : this.now + waitMs });
      const at =
        step.kind === 'wait-for-event'
          ? this.kept.findIndex(({ type }) => (step.eventType ?? type) === type)
          : -1;
      return (
        at >= 0 && this.set(step, 'succeeded', { output: this.kept.splice(at, 1)[0] }) && finished.push(step)
      );
    };
    steps.forEach(openOne);
    for (const step of finished) this.unblocked(step).forEach(openOne);
  }

  finish(step, status = 'succeeded', more = {}) {
    this.set(step, status, more);
    this.open(this.unblocked(step));
    return true;
  }

  pass(ms) {
    this.now += ms;
    const due = this.steps.filter(({ dueAt, kind }) => dueAt <= this.now && kind !== 'wait-timer');
    for (const step of due.sort((a, b) => a.dueAt - b.dueAt)) {
      if (step.status === 'running')
        this.set(step, step.idempotent && step.reclaims < 5 ? 'ready' : 'needs-decision');
      else if (step.status === 'pending') this.set(step, 'ready');
      else if (step.status === 'waiting') this.set(step, 'failed');
    }
  }

  report(step, token, status) {
    if (step.token !== token) return false;
    if (FINAL.includes(step.status)) return step.status === status;
    if (status === 'running') return this.set(step, 'running', { dueAt: this.now + LEASE_MS });
    if (status === 'succeeded') return this.finish(step);
    const { maxAttempts, backoffMs } = step.retry;
    if (++step.failures === maxAttempts) return this.set(step, 'failed');
    const dueAt = backoffMs ? this.now + backoffMs * 2 ** (step.failures - 1) : undefined;
    return this.set(step, backoffMs ? 'pending' : 'ready', { token: undefined, dueAt });
  }
}

const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const external = fc.record({
  kind: fc.constant('external'),
  idempotent: fc.boolean(),
  requiresApproval: fc.constantFrom(false, false, false, true),
  retry: fc.record({ maxAttempts: fc.constantFrom(1, 3, 9), backoffMs: fc.constantFrom(0, 40) }),
});
const spec = weighted(
  [5, external],
  [1, fc.constant({ kind: 'human-gate', prompt: 'Go on?' })],
  [1, fc.constant({ kind: 'wait-timer', durationMs: 150 })],
  [
    2,
    fc.record({
      kind: fc.constant('wait-for-event'),
      eventType: fc.constantFrom('a', 'b', undefined),
      timeoutMs: fc.constantFrom(undefined, undefined, 900),
    }),
  ],
);
// Each time-out differs, since of two that end at the same instant either may be the one that fails the run.
const graph = fc
  .array(fc.tuple(spec, fc.nat(255), fc.nat(255)), { minLength: 1, maxLength: 8, size: 'max' })
  .map((drawn) =>
    drawn.map(([fields, a, b], at) => ({
      ...fields,
      ...(fields.timeoutMs && { timeoutMs: fields.timeoutMs + at + 1 }),
      key: `s${at}`,
      dependsOn: Array.from({ length: at }, (_, earlier) => earlier)
        .filter((n) => ((a & b) >> n) & 1)
        .map((n) => `s${n}`),
    })),
  );
const verbs = {
  claim: 30,
  report: 25,
  pass: 20,
  decide: 12,
  gate: 6,
  approve: 8,
  wake: 6,
  event: 6,
  pause: 2,
  resume: 6,
  cancel: 1,
};
const verb = fc.constantFrom(...Object.entries(verbs).flatMap(([name, weight]) => Array(weight).fill(name)));
const moves = fc.array(fc.tuple(verb, fc.noBias(fc.nat(999)), fc.noBias(fc.nat(19))), {
  maxLength: 70,
  size: 'max',
});

test('random graphs under random interleavings follow the model', async (t) => {
  let model;
  let startedAt = Date.parse('2030-01-01T00:00:00Z');
  const runtime = await runtimeWithGoal(t, ':memory:', {
    clock: () => new Date(startedAt + (model?.now ?? 0)),
  });
  const seen = new Set();

  async function play(specs, script) {
    startedAt += 1e6;
    model = new Model(specs);
    const { id: goalId } = await runtime.call('goal/create', { title: 'One run' });
    const { id: definitionId } = await runtime.call('workflow-definition/create', {
      name: 'Random',
      steps: specs,
    });
    let run = await runtime.call('workflow-run/create', { definitionId, goalId });
    const { id } = run;
    const accepts = (name, params) =>
      runtime.call(name, params).then(
        () => true,
        (error) => (assert.match(error.kind, /invalid_state|stale_claim/, error.message), false),
      );
    const on = (name, params = {}) => accepts(`workflow-run/${name}`, { id, ...params });
    const claims = [];
    const decisions = new Map();

    const act = {
      async claim(n) {
        const { claim } = await runtime.call('workflow-run/claim-step', {
          id: n % 2 ? id : undefined,
          workerId: 'w',
          leaseMs: LEASE_MS,
        });
        const ready = model.paused ? [] : model.steps.filter(({ status }) => status === 'ready');
        assert.equal(claim !== null, ready.length > 0);
        if (claim === null) return;
        const step = n % 2 ? ready[0] : ready.find(({ key }) => key === claim.stepKey);
        assert.deepEqual([claim.stepKey, claim.attempt], [step.key, ++step.attempts]);
        if (step.token) step.reclaims++;
        model.set(step, 'running', { token: claim.claimToken, dueAt: model.now + LEASE_MS });
        claims.unshift({ step, claimToken: claim.claimToken });
      },
      async report(n, luck) {
        if (claims.length === 0) return;
        const { step, claimToken } = claims[n % Math.min(claims.length, 4)];
        const status = luck < 4 ? 'failed' : luck < 9 ? 'running' : 'succeeded';
        assert.equal(
          await on('set-step-status', { stepKey: step.key, claimToken, status }),
          model.report(step, claimToken, status),
        );
      },
      pass: (_, luck) => model.pass(luck * 10),
      async decide(n, luck) {
        if (decisions.size === 0) return;
        const [decisionId, { step, attempt }] = [...decisions].at(-1 - (n % Math.min(decisions.size, 2)));
        const decision = luck === 0 ? 'abort' : luck < 7 ? 'skip' : 'rerun';
        const isOpen = step.status === 'needs-decision' && step.attempts === attempt;
        assert.equal(await accepts('resume-decision/decide', { id: decisionId, decision }), isOpen);
        if (isOpen && decision === 'skip') model.finish(step, 'skipped', { token: undefined });
        else if (isOpen) model.set(step, decision === 'rerun' ? 'ready' : 'failed', { token: undefined });
      },
      async gate(n, luck) {
        const step = pick(n, 'human-gate');
        const fits = step.kind === 'human-gate' && step.status === 'waiting';
        assert.equal(
          await on('complete-human-gate', { stepKey: step.key, decision: luck ? 'approve' : 'reject' }),
          fits,
        );
        if (fits && luck) model.finish(step);
        else if (fits) model.set(step, 'failed');
      },
      async approve(_, luck) {
        const at = model.steps.findIndex(({ status }) => status === 'needs-approval');
        if (at < 0) return;
        await runtime.call('execution-approval/decide', {
          id: run.steps[at].approvalId,
          decision: luck ? 'approve' : 'reject',
        });
        model.set(model.steps[at], luck ? 'ready' : 'failed');
      },
      async wake(n) {
        const step = pick(n, 'wait-timer');
        const fits = step.kind === 'wait-timer' && step.dueAt <= model.now;
        assert.equal(await on('wake-wait-timer', { stepKey: step.key }), fits);
        if (fits) model.finish(step);
      },
      async event(n) {
        const event = { type: n % 2 ? 'a' : 'b', payload: n };
        const isOpen = !FINAL.includes(model.status);
        assert.equal(await on('deliver-wait-event', { event }), isOpen);
        const step = model.steps.find(
          ({ kind, status, eventType = event.type }) =>
            kind === 'wait-for-event' && status === 'waiting' && eventType === event.type,
        );
        if (step) model.finish(step, 'succeeded', { output: event });
        else model.kept.push(event);
      },
      async pause() {
        assert.equal(await on('pause'), !FINAL.includes(model.status));
        model.paused = true;
      },
      async resume() {
        assert.equal(await on('resume'), !FINAL.includes(model.status));
        model.paused = false;
      },
      async cancel() {
        const fits = model.cancelled || !FINAL.includes(model.status);
        assert.equal(await on('cancel'), fits);
        if ((model.cancelled = fits)) model.end();
      },
    };
    /** Mostly a step of the right kind, and sometimes any. */
    function pick(n, kind) {
      const fitting = model.steps.filter((step) => step.kind === kind || n % 5 === 0);
      return fitting[n % fitting.length] ?? model.steps[0];
    }

    for (const [name, n, luck] of script) {
      await act[name](n, luck);
      run = await runtime.call('workflow-run/read', { id });
      const view = ({ status, steps }) => [status, ...steps.map((step) => `${step.status} ${step.attempts}`)];
      assert.deepEqual(view(run), view(model), name);
      for (const [at, { status, decisionId, attempts }] of run.steps.entries()) {
        seen.add(status).add(`run ${run.status}`);
        if (decisionId) decisions.set(decisionId, { step: model.steps[at], attempt: attempts });
      }
      if (name !== 'pass') continue;

      // Nothing has been written since the clock moved, and yet every view has to agree.
      const count = (wanted) => model.steps.filter(({ status }) => status === wanted).length;
      for (const status of ['running', 'waiting', 'failed'])
        assert.equal(
          (await runtime.call('workflow-run/list', { status })).items.length,
          Number(status === model.status),
        );
      assert.equal((await runtime.call('resume-decision/list')).items.length, count('needs-decision'));
      const { queued, active, pending } = await runtime.call('runtime/status');
      assert.deepEqual([queued, active], [model.paused ? 0 : count('ready'), count('running')]);
      const gates = model.steps.filter(
        ({ kind, status }) => kind === 'human-gate' && status === 'waiting',
      ).length;
      assert.equal(pending, gates + count('needs-decision') + count('needs-approval'));
      assert.equal((await runtime.call('inbox/list')).items.length, pending);
    }

    for (const { key, output = null } of model.steps)
      assert.deepEqual((await runtime.call('workflow-run/read', { id, stepKey: key })).output, output);
    // A write that finds nothing to do still stores what the clock has changed. Then the log tells the whole story.
    await runtime.call('workflow-run/claim-step', { id, workerId: 'w', queue: 'none' });
    const told = new Map();
    for (const { kind, stepKey, payload } of (await runtime.call('workflow-run/events', { id, limit: 1000 }))
      .items) {
      if (!kind.endsWith('-status')) continue;
      assert.equal(payload.previousStatus, told.get(stepKey) ?? (stepKey && 'pending'));
      assert(!FINAL.includes(payload.previousStatus) && !FINAL.includes(told.get(null)));
      told.set(stepKey, payload.status);
    }
    for (const { key = null, status } of [...model.steps, model])
      assert.equal(told.get(key) ?? 'pending', status);
  }

  const forget = async () => {
    for (const { id } of (await runtime.call('goal/list')).items) await runtime.call('goal/delete', { id });
  };
  await fc.assert(fc.asyncProperty(graph, moves, play).afterEach(forget), { seed: 6, numRuns: 300 });
  assert.equal(seen.size, 16, `The scripts reached only: ${[...seen].join(', ')}`);
});

/** Generated programs are crashed at every call that their worker makes, and have to end as they do without a crash. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Runtime } from 'holon-runtime/runtime-core';
import { startWorkflow, workflow } from 'holon-runtime/workflows';
import { work } from '#workflows';

const [HOUR, LEASE_MS] = [3_600_000, 30_000];

const step = fc.record({
  is: fc.constant('step'),
  idempotent: fc.boolean(),
  undo: fc.boolean(),
  failures: fc.constantFrom(0, 0, 0, 1, 2),
});
const { program } = fc.letrec((tie) => {
  const some = fc.array(tie('program'), { minLength: 2, maxLength: 3 });
  const node = (is, fields = {}) => fc.record({ is: fc.constant(is), ...fields });
  return {
    program: fc.oneof(
      { maxDepth: 3, depthSize: 'large' },
      step,
      node('sleep'),
      node('event', { comes: fc.boolean() }),
      node('race', { idempotent: fc.boolean() }),
      node('deadline', { body: step }),
      { weight: 2, arbitrary: node('sequence', { parts: some }) },
      { weight: 2, arbitrary: node('all', { parts: some }) },
      node('loop', { body: tie('program') }),
      { weight: 2, arbitrary: node('try', { body: tie('program'), handler: tie('program') }) },
      node('child', { body: tie('program') }),
    ),
  };
});

/** `world.effects` has an entry for each time that anything has taken effect, under its idempotency key. */
function interpreter(world) {
  const effect = (name, { idempotencyKey }, idempotent) =>
    world.isDead || world.effects.push({ name, idempotencyKey, idempotent });
  async function run(ctx, node, path, name = path) {
    const act = (suffix, idempotent, value) =>
      ctx.step(name + suffix, (given) => (effect(path + suffix, given, idempotent), value), { idempotent });
    switch (node.is) {
      case 'step':
        return ctx.step(
          name,
          (given) => {
            if (node.failures === 2 || (node.failures === 1 && given.attempt === 1))
              throw Object.assign(new RangeError(path), { kind: 'planned' });
            effect(path, given, node.idempotent);
            return path;
          },
          {
            idempotent: node.idempotent,
            retry: { maxAttempts: 2, backoffMs: 0 },
            undo: node.undo ? (result, given) => effect(`undo ${result}`, given, false) : undefined,
          },
        );
      case 'sleep': {
        const before = ctx.now();
        await ctx.sleep(name, HOUR);
        return ctx.now() - before >= HOUR;
      }
      case 'event':
        return ctx.waitForEvent(name, { eventType: node.comes ? 'comes' : 'never', timeoutMs: HOUR }).then(
          ({ payload }) => payload,
          ({ kind }) => kind,
        );
      case 'race': {
        // Either may win. Every replay has to see the winner, and the random values, that a later step was given.
        const rivals = [act(' a', node.idempotent, 'a'), act(' b', !node.idempotent, 'b')];
        const seen = [await Promise.race(rivals), ctx.random(), ctx.uuid(), ctx.now()].join();
        const noted = await act(' note', false, seen);
        await Promise.all(rivals);
        return noted === seen;
      }
      case 'deadline':
        return Promise.race([ctx.sleep(`${name} late`, 1000 * HOUR), run(ctx, node.body, path, name)]);
      case 'sequence': {
        const results = [];
        for (const [index, part] of node.parts.entries())
          results.push(await run(ctx, part, `${path}.${index}`, `${name}.${index}`));
        return results;
      }
      case 'all': {
        const parts = node.parts.map((part, index) => run(ctx, part, `${path}.${index}`, `${name}.${index}`));
        await Promise.allSettled(parts);
        return Promise.all(parts);
      }
      case 'loop':
        return [await run(ctx, node.body, `${path}(1)`, name), await run(ctx, node.body, `${path}(2)`, name)];
      case 'try':
        try {
          return await run(ctx, node.body, `${path}t`, `${name}t`);
        } catch (error) {
          return [
            error.name,
            error.kind,
            error.message,
            await run(ctx, node.handler, `${path}c`, `${name}c`),
          ];
        }
      default:
        return ctx.child(name, defined, { node: node.body, path: `${path}/` });
    }
  }
  const defined = workflow({ name: 'program' }, (ctx, { node, path }) => run(ctx, node, path));
  return defined;
}

/** Plays the person and the outside world. With `crashAt`, the worker dies just before or just after that call. */
async function outcome({ holon, clock }, node, crashAt = Number.POSITIVE_INFINITY) {
  const effects = [];
  const { id } = await startWorkflow(holon, { name: 'program' }, { node, path: 'p' });
  let points = 0;
  for (;;) {
    const world = { effects, isDead: false };
    const mayDie = () => {
      if ((world.isDead ||= points++ === crashAt)) throw new Error('Killed');
    };
    const calls = [];
    const call = async (...given) => {
      mayDie();
      calls.push(holon.call(...given));
      const result = await calls.at(-1);
      mayDie();
      return result;
    };
    const idle = new AbortController();
    const options = { workflows: [interpreter(world)], leaseMs: LEASE_MS, signal: idle.signal };
    await work({ call }, options, { id, onIdle: () => idle.abort() }).catch((error) =>
      assert.equal(error.message, 'Killed'),
    );
    if (world.isDead) {
      clock.time += LEASE_MS;
      continue;
    }
    const { items: decisions } = await holon.call('resume-decision/list', {});
    for (const { id: decisionId, workflowRunId, stepKey } of decisions) {
      const done = effects.findIndex(
        ({ idempotencyKey }) => idempotencyKey === `${workflowRunId}/${stepKey}`,
      );
      if (done >= 0) effects.splice(done, 1);
      await holon.call('resume-decision/decide', { id: decisionId, decision: 'rerun' });
    }
    if (decisions.length > 0) continue;
    const { items: waiting } = await holon.call('workflow-run/list', { status: 'waiting' });
    if (waiting.length === 0) break;
    if (!(await deliverEvents(holon, waiting))) clock.time += HOUR;
  }
  const { status, output, error, undo } = await holon.call('workflow-run/read', { id });
  const names = (idempotent) =>
    effects
      .filter((one) => one.idempotent === idempotent)
      .map(({ name }) => String(name))
      .sort();
  return {
    points,
    ended: { status, output, error, undo, once: names(false), atLeastOnce: [...new Set(names(true))] },
  };
}

async function deliverEvents(holon, runs) {
  let delivered = false;
  for (const { id } of runs) {
    for (const { key, waitsFor } of (await holon.call('workflow-run/read', { id, openSteps: true })).steps) {
      if (!waitsFor.includes('"comes"')) continue;
      await holon.call('workflow-run/deliver-wait-event', {
        id,
        stepKey: key,
        event: { type: 'comes', payload: key },
      });
      delivered = true;
    }
  }
  return delivered;
}

test('a program that crashes at any call has the result and the effects of one that does not', async (t) => {
  const clock = { time: Date.parse('2026-01-01T00:00:00Z') };
  const holon = await Runtime.open(':memory:', { config: false, clock: () => new Date(clock.time) });
  t.after(() => holon.close());
  await holon.call('runtime/initialize');
  let crashes = 0;
  const property = fc.asyncProperty(program, async (node) => {
    const { points, ended } = await outcome({ holon, clock }, node);
    assert(!JSON.stringify(ended.output ?? null).includes('false'), JSON.stringify(ended));
    for (let crashAt = 0; crashAt < points; crashAt++, crashes++)
      assert.deepEqual(
        (await outcome({ holon, clock }, node, crashAt)).ended,
        ended,
        `Crashed at ${crashAt}`,
      );
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.PROGRAMS ?? 20),
    endOnFailure: true,
  });
  t.diagnostic(`${crashes} crashes`);
});

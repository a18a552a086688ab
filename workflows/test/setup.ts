import { runWorkflows, testWorkflows, workflow } from 'holon-runtime/workflows';
import { runtimeWithGoal, until } from '#testing';

export const DAY = 86_400_000;

export const define = (run, options = {}) => workflow({ name: 'w', ...options }, run);
export const fail = (message = 'No.') => {
  throw new Error(message);
};

export async function inMemory(t, workflows, options = {}) {
  const world = await testWorkflows({ workflows, ...options });
  t.after(() => world.close());
  const { call } = world.holon;
  return { ...world, call, read: (id, more = {}) => call('workflow-run/read', { id, ...more }) };
}

/** A runtime on a file and the real clock, and workers that stop before it closes. */
export async function withWorkers(t, options = {}) {
  const stops = [];
  t.after(() => Promise.all(stops.map((stop) => stop())));
  const holon = await runtimeWithGoal(t, undefined, options);
  function serve(workflows, more = {}, through = holon) {
    const stopping = new AbortController();
    const working = runWorkflows(through, { workflows, signal: stopping.signal, ...more });
    stops.push(() => (stopping.abort(), working));
    return stops.at(-1);
  }
  const read = (id, more = {}) => holon.call('workflow-run/read', { id, ...more });
  return {
    holon,
    call: holon.call,
    serve,
    read,
    untilRun: (id, holds) => until(async () => holds(await read(id))),
  };
}

export const statuses = ({ steps }) => Object.fromEntries(steps.map(({ key, status }) => [key, status]));
export const aborted = (signal) => new Promise((resume) => signal.addEventListener('abort', resume));
export function latch() {
  let open;
  return Object.assign(new Promise((resume) => (open = resume)), { open });
}

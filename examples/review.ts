import { Type } from 'holon-runtime/rpc';
import { Runtime } from 'holon-runtime/runtime-core';
import { runWorkflows, startWorkflow, workflow } from 'holon-runtime/workflows';

const checkFile = workflow({ name: 'check-file', queue: 'checks', input: Type.String() }, (ctx, file) =>
  ctx.step('lint', () => `${file} is fine`, { idempotent: true }),
);

const review = workflow(
  { name: 'review', input: Type.Object({ repo: Type.String() }) },
  async (ctx, { repo }) => {
    const files = await ctx.step('list', () => [`${repo}/a.ts`, `${repo}/b.ts`], { idempotent: true });
    const notes = await Promise.all(files.map((file) => ctx.child(`check ${file}`, checkFile, file)));
    await ctx.step('post', () => notes.join(', '), { undo: (post) => console.error(`Retracted: ${post}`) });
    return notes.length;
  },
);

const holon = await Runtime.open('state/holon.db'); // or any client
await holon.call('runtime/initialize');
await holon.call('queue/set', { name: 'checks', concurrency: 4 });

const stop = new AbortController();
const working = runWorkflows(holon, { workflows: [review, checkFile], signal: stop.signal });
const run = await startWorkflow(holon, review, { repo: 'shop' }, { id: 'review-1' });
console.log(await run.result()); // 2

stop.abort();
await working;
await holon.close();

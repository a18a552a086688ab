/**
 * `npm run record-release`: keeps what this version promises in `releases/VERSION`. The tests hold every
 * later version to it: its protocol, its exports and flags, and a database that it wrote.
 */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { Runtime } from 'holon-runtime/runtime-core';
import { holonProtocol, type JsonObject, openRpcDocument } from '#protocol';
import { publicSurface } from './surface.ts';

const folder = `releases/${holonProtocol.version}`;
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
const save = (name: string, content: unknown): void =>
  writeFileSync(`${folder}/${name}`, `${JSON.stringify(content, null, 1)}\n`);

// The table's examples tell one story, so running them in order leaves a record of every kind.
const runtime = await Runtime.open(`${folder}/holon.db`, { config: false });
const call = runtime.call as (name: string, params: unknown) => Promise<unknown>;
const rows = [...holonProtocol.methods].map(([method, { effect, example }]) => ({
  method,
  effect,
  params: example as JsonObject,
}));
const writes = rows
  .filter(({ method, effect }) => (effect === 'write' || effect === 'execute') && !method.endsWith('/delete'))
  .sort((a, b) => Number(a.method.endsWith('/set-status')) - Number(b.method.endsWith('/set-status')))
  .map(({ method, params }) => ({ method, params: { ...params, operationId: method.replace('/', '-') } }));
await call('runtime/initialize', {});
await call('goal/create', {
  title: 'é漢🙂\0\u2028',
  metadata: { big: 2n ** 64n },
  operationId: 'create-fix-login',
});
for (const { method, params } of writes) await call(method, params);

// These describe the process that answers, which a later release may do differently.
const ofTheProcess = /^(runtime\/environment|runtime-capability|capability-catalog)/;
// Repeating a write is a read too: it has to return the stored result.
const everything = [
  { method: 'goal/list', params: {} },
  { method: 'session-event/list', params: { goalId: 'fix-login' } },
];
const calls = [];
for (const { method, params } of [
  ...rows.filter(({ method, effect }) => effect === 'read' && !ofTheProcess.test(method)),
  ...everything,
  ...writes,
]) {
  calls.push({ method, params, result: await call(method, params) });
}
await runtime.close();

save('calls.json', calls);
save('openrpc.json', openRpcDocument(holonProtocol));
save('surface.json', await publicSurface());

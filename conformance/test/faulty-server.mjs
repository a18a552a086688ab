/** Holon with one planted fault: `node faulty-server.mjs FAULT transport stdio --db PATH …`. */
import { Transform } from 'node:stream';
import { parseArgs } from 'node:util';
import { Runtime } from 'holon-runtime/runtime-core';
import { serveMemory } from 'holon-runtime/transport';

const text = { type: 'string' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { db: text, 'remote-token-env': text, 'max-frame-bytes': text },
});

/** `definition` edits the method table, `params` a call, `request` the input, and `reply` a line of output. */
const faults = {
  none: {},
  'gate left open': { definition: (definition) => ({ ...definition, beforeInitialize: 'always' }) },
  'widened allowlist': {
    definition: (definition, name) =>
      name === 'goal/list' ? { ...definition, remoteScope: 'remote-read-continuity' } : definition,
  },
  'token ignored': { token: undefined },
  'dead counter': { reply: (line) => line.replace(/"malformedFrames":\d+/, '"malformedFrames":0') },
  'dropped error': { reply: (line) => (line.includes('parse_error') ? undefined : line) },
  'missing field': { reply: (line) => line.replace(/,"updatedAt":"[^"]+"/, '') },
  'wrong code': { reply: (line) => line.replace('"code":2001', '"code":-32000') },
  'lost page': { reply: (line) => line.replace(/"nextCursor":"[^"]+"/, '"nextCursor":null') },
  'rounded id': { reply: (line) => line.replace('9007199254740993', '9007199254740992') },
  'raw U+2028': { reply: (line) => line.replaceAll('\\u2028', '\u2028') },
  'noise on stdout': { reply: (line) => `Server ready\n${line}` },
  'notifications answered': {
    request: (chunk) => chunk.replaceAll('"2.0","method"', '"2.0","id":null,"method"'),
  },
  'cancel ignored': { request: (chunk) => chunk.replaceAll('$/cancelRequest', '$/other') },
  'operationId ignored': { params: ({ operationId: _, ...rest }) => rest },
  'never waits': { params: ({ waitMs: _, ...rest }) => rest },
  'unknown fields accepted': { params: ({ titel: _, ...rest }) => rest },
  'nothing on disk': { db: ':memory:' },
  'exits at end of input': {
    atEnd: () => process.exit(0),
    reply: (line) => (line.includes('"queued"') ? undefined : line),
  },
};
const fault = { db: values.db, token: process.env[values['remote-token-env']], ...faults[positionals[0]] };

const runtime = await Runtime.open(fault.db);
const methods = new Map(
  [...runtime.protocol.methods].map(([name, definition]) => [
    name,
    fault.definition?.(definition, name) ?? definition,
  ]),
);
function connect(limits) {
  const session = runtime.connect(limits);
  return {
    dispatch: (name, params, call) => session.dispatch(name, fault.params?.(params) ?? params, call),
    setPaused: (paused) => session.setPaused(paused),
  };
}
const maxFrameBytes = values['max-frame-bytes'] && Number(values['max-frame-bytes']);
const { input, output } = serveMemory(
  { protocol: { ...runtime.protocol, methods }, connect },
  { token: fault.token, maxFrameBytes },
);

const edit = new Transform({
  transform: (chunk, _, done) => done(null, fault.request?.(chunk.toString()) ?? chunk),
});
process.stdin
  .on('end', fault.atEnd ?? (() => {}))
  .pipe(edit)
  .pipe(output);
for await (const chunk of input) {
  for (const line of chunk.toString().split('\n').slice(0, -1)) {
    const edited = fault.reply ? fault.reply(line) : line;
    if (edited !== undefined)
      process.stdout.write(`${edited.replace('"kind":"memory"', '"kind":"stdio"')}\n`);
  }
}
await runtime.close();
process.stdin.destroy();

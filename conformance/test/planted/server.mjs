/** Holon with one fault of faults.mjs, or `none`: `node server.mjs FAULT transport stdio --db PATH …`. */
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { Runtime } from 'holon-runtime/runtime-core';
import { listenTcp, serveMemory } from 'holon-runtime/transport';
import { StreamMessageReader } from 'vscode-jsonrpc/node';
import { faults } from './faults.mjs';

const names = ['db', 'remote-token-env', 'max-frame-bytes', 'max-sessions', 'autonomy', 'framing', 'bind'];
const options = {
  json: { type: 'boolean' },
  ...Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
};
const { values, positionals } = parseArgs({ allowPositionals: true, options });
const fault = faults[positionals[0]] ?? {};
const flags = { ...values, ...fault.flags };
const given = process.env[flags['remote-token-env']]?.trim();
const token = given === '' ? (fault.emptyToken ?? given) : given;
const maxFrameBytes = flags['max-frame-bytes'] && Number(flags['max-frame-bytes']);

const isTcp = positionals[2] === 'tcp-readonly';
const runtime = await Runtime.open(flags.db, { create: !isTcp, autonomy: flags.autonomy });
await fault.start?.(runtime, token);
const methods = new Map(
  [...runtime.protocol.methods].map(([name, definition]) => [
    name,
    fault.definition?.(definition, name) ?? definition,
  ]),
);
const dispatcher = {
  protocol: { ...runtime.protocol, methods },
  connect(limits) {
    const session = runtime.connect(limits);
    function dispatch(name, params, exchange) {
      const next = (changed) =>
        session.dispatch(name, changed, fault.detach ? { detach: fault.detach } : exchange);
      return fault.call ? fault.call(name, params, next, runtime.call) : next(params);
    }
    return { dispatch, setPaused: (paused) => session.setPaused(paused) };
  },
};

/** As Latin-1, so that bytes which are not UTF-8 get through. */
function edit(chunk) {
  let text = chunk.toString('latin1');
  if (fault.token)
    text = text.replace(/(?<="token":")[^"]+/g, (shown) => (fault.token(shown, token) ? token : shown));
  return Buffer.from(fault.request?.(text) ?? text, 'latin1');
}

async function serveStdio() {
  const { input, output } = serveMemory(dispatcher, { token, maxFrameBytes });
  if (flags.framing)
    new StreamMessageReader(process.stdin).listen((message) => output.write(`${JSON.stringify(message)}\n`));
  else process.stdin.on('data', (chunk) => output.write(edit(chunk)));
  process.stdin.on('end', fault.atEnd ?? (() => output.end()));
  for await (const line of createInterface({ input })) {
    const text = (fault.reply ? fault.reply(line) : line)?.replace('"kind":"memory"', '"kind":"stdio"');
    const length = text && (fault.lengthOf?.(text) ?? Buffer.byteLength(text));
    if (text !== undefined)
      process.stdout.write(flags.framing ? `Content-Length: ${length}\r\n\r\n${text}` : `${text}\n`);
  }
}

/** The real listener, behind a relay that applies the fault. */
async function serveTcp() {
  const maxSessions = Number(flags['max-sessions'] ?? 1);
  const listener = await listenTcp(dispatcher, { token, maxSessions, bind: flags.bind }).catch(() =>
    process.exit(2),
  );
  const relay = createServer({ allowHalfOpen: true }, (socket) => {
    const memory = fault.idleMs && serveMemory(dispatcher, { token });
    if (memory) {
      socket
        .on('error', () => {})
        .setTimeout(fault.idleMs, () => socket.destroy())
        .pipe(memory.output);
      return void memory.input.pipe(socket);
    }
    const real = connect(Number(new URL(listener.url).port), '127.0.0.1').on('error', () => socket.destroy());
    socket
      .on('data', (chunk) => real.write(edit(chunk)))
      .on('end', () => real.end())
      .on('error', () => real.destroy());
    real.pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const print = (data) => console.log(JSON.stringify({ status: 'ok', data }));
  const address = `127.0.0.1:${relay.address().port}`;
  print({
    event: 'listening',
    address,
    transport: 'tcp-readonly',
    networkScope: 'loopback',
    maxSessions,
    readOnly: true,
    authRequired: true,
  });
  const { servedSessions, counters, reason } = await listener.done;
  print({
    event: 'shutdown',
    servedSessions,
    responses: counters.responses,
    errors: counters.errors,
    shutdownReason: reason,
    counters,
  });
  relay.close();
}

await (isTcp ? serveTcp() : serveStdio());
await runtime.close();
process.stdin.destroy();

/** A small client and its driver, with one planted fault: `node client.mjs FAULT URL`. */
import { connect } from 'node:net';
import { createInterface } from 'node:readline';

const [fault, url] = process.argv.slice(2);
const has = (name) => fault === name;
const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
const pending = new Map();
const say = (line) => console.log(JSON.stringify(line));
const send = (message) =>
  socket.write(
    `${JSON.stringify({ jsonrpc: '2.0', ...message }, (_, value) => (has('drops nulls') && value === null ? undefined : value))}\n`,
  );
let [lastId, rest, isInHandler] = [0, '', false];

function request(method, params, { timeoutMs, take, items } = {}) {
  const id = ++lastId;
  send({ id, method, params });
  return new Promise((resolve) => {
    const settle = (outcome) => pending.delete(id) && resolve({ items, ...outcome });
    const cancel = (outcome) =>
      settle(outcome) ?? (has('never cancels') || send({ method: '$/cancelRequest', params: { id } }));
    pending.set(id, { settle, add: (item) => items.push(item) === take && cancel({}) });
    if (timeoutMs) setTimeout(() => cancel({ error: { kind: 'timed_out' } }), timeoutMs);
  });
}

async function serve({ id, method, params }) {
  if (method === '$/stream')
    return (has('takes one item of each message') ? params.items.slice(0, 1) : params.items).forEach((item) =>
      pending.get(params.id)?.add(item),
    );
  if (method === 'driver/note') return say({ note: params });
  if (id === undefined || (has('takes the id 0 for none') && !id)) return;
  if (method !== 'driver/relay') return send({ id, error: { code: -32601, message: 'No such method.' } });
  isInHandler = has('stops reading in a handler');
  send({ id, result: (await request('goal/read', params)).result });
}

function receive(message) {
  if (isInHandler) return;
  if (message.method && !(has('takes a call for a reply') && pending.has(message.id))) return serve(message);
  const call = has('matches by position') ? [...pending.values()][0] : pending.get(message.id);
  if (has('dies of a stray reply') && !call) process.exit(1);
  if (has('refuses new values') && message.result?.status) process.exit(1);
  const { code, data } = message.error ?? {};
  call?.settle(
    message.error
      ? {
          error: {
            code,
            ...data,
            ...(has('forgets new kinds') && code === 2999 && { kind: 'internal_error' }),
          },
        }
      : { result: message.result },
  );
}

if (!has('decodes each chunk alone')) socket.setEncoding('utf8');
socket.on('data', (chunk) => {
  const lines = String(chunk).split(has('splits on U+2028') ? /[\n\u2028]/ : '\n');
  lines[0] = rest + lines[0];
  rest = lines.pop();
  if (has('has a small buffer') && rest.length > 1e6) process.exit(1);
  for (const line of lines) if (line.trim()) void receive(JSON.parse(line));
});
socket.on(
  'close',
  () =>
    has('hangs when the server dies') ||
    pending.forEach(({ settle }) => settle({ error: { kind: 'connection_lost' } })),
);

await request('runtime/initialize', {
  clientKind: 'remote',
  remoteAuth: { kind: 'bearer', token: process.env.HOLON_CONFORMANCE_TOKEN },
});
for await (const line of createInterface({ input: process.stdin })) {
  const { id, call, stream, params, ...options } = JSON.parse(line);
  void request(call ?? stream, params, { ...options, items: stream && [] }).then((outcome) =>
    say({ id, ...outcome }),
  );
}

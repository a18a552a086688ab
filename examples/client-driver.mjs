/** The driver for `holon conformance --client -- node client-driver.mjs`, around Holon's own client. */
import { createInterface } from 'node:readline';
import { connectClient } from 'holon-runtime/transport';

const say = (line) => console.log(JSON.stringify(line));

const client = await connectClient({
  contract: { name: 'driver', version: '1', methods: {} },
  url: process.argv.at(-1),
  token: process.env.HOLON_CONFORMANCE_TOKEN,
  handlers: {
    'driver/note': (note) => say({ note }),
    'driver/relay': (params) => client.call('goal/read', params),
  },
});

async function perform({ id, call, stream, params, timeoutMs, take }) {
  const items = stream && [];
  try {
    if (call) return say({ id, result: await client.call(call, params, { timeoutMs }) });
    const streaming = client.stream(stream, params);
    for await (const item of streaming) if (items.push(item) === take) return say({ id, items });
    say({ id, items, result: await streaming.result });
  } catch ({ kind, code, retriable, details }) {
    say({ id, items, error: { kind, code, retriable, details } });
  }
}

for await (const line of createInterface({ input: process.stdin })) void perform(JSON.parse(line));

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { JsonlMessageReader, JsonlMessageWriter } from 'holon-runtime/transport';
import { createJSONRPCRequest, JSONRPCClient } from 'json-rpc-2.0';
import {
  CancellationTokenSource,
  createMessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-jsonrpc/node';
import { HOLON, scratchDb } from '#testing';

function start(t, ...args) {
  const child = spawn(process.execPath, [HOLON, 'transport', 'stdio', '--db', scratchDb(), ...args]);
  t.after(() => (child.stdin.end(), once(child, 'close')));
  return child;
}

const pairs = {
  'unmodified, with --framing headers': [StreamMessageReader, StreamMessageWriter, '--framing', 'headers'],
  'with the JSONL reader and writer': [JsonlMessageReader, JsonlMessageWriter],
};
for (const [how, [Reader, Writer, ...args]] of Object.entries(pairs)) {
  test(`vscode-jsonrpc, ${how}`, async (t) => {
    const child = start(t, ...args);
    const connection = createMessageConnection(new Reader(child.stdout), new Writer(child.stdin));
    connection.listen();
    await connection.sendRequest('runtime/initialize');
    await connection.sendNotification('goal/create', { id: 'g', title: 'é漢🙂' });
    assert.equal((await connection.sendRequest('goal/read', { id: 'g' })).title, 'é漢🙂');
    await assert.rejects(connection.sendRequest('goal/read', { id: 'nope' }), { code: 2001 });

    const source = new CancellationTokenSource();
    const waiting = connection.sendRequest(
      'session-event/list',
      { goalId: 'g', waitMs: 60_000 },
      source.token,
    );
    source.cancel();
    await assert.rejects(waiting, { code: -32800 });
    connection.dispose();
  });
}

test('json-rpc-2.0, which knows nothing of Holon', async (t) => {
  const child = start(t);
  const client = new JSONRPCClient((request) => void child.stdin.write(`${JSON.stringify(request)}\n`));
  createInterface(child.stdout).on('line', (line) => client.receive(JSON.parse(line)));
  await client.request('runtime/initialize');
  client.notify('goal/create', { id: 'g', title: 'Goal' });
  const [found, missing] = await client.requestAdvanced(
    ['g', 'nope'].map((id) => createJSONRPCRequest(id, 'goal/read', { id })),
  );
  assert.deepEqual([found.result.title, missing.error.data.kind], ['Goal', 'not_found']);
});

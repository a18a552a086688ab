import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runConformance } from 'holon-runtime/conformance';
import { without } from '#testing';

const planted = (fault) => [process.execPath, 'conformance/test/planted/client.mjs', fault];
const python = (kind) => ['env', 'PYTHONPATH=python/src', 'python3', 'python/tests/driver.py', kind];
const clients = {
  'Holon’s client': [process.execPath, 'examples/client-driver.mjs'],
  'the blocking Python client': python('blocking'),
  'the asyncio Python client': python('asyncio'),
  'the small client without a fault': planted('none'),
};

for (const [name, command] of Object.entries(clients))
  test(`${name} passes the suite for clients`, {
    skip: command.includes('python3') && without('python3'),
  }, async () => {
    const { results } = await runConformance({ client: true, command });
    assert.deepEqual(
      results.filter(({ status }) => status !== 'passed'),
      [],
    );
  });

const catches = {
  'drops nulls': 'text-goes-as-given',
  'decodes each chunk alone': 'frames-in-pieces',
  'splits on U+2028': 'frames-in-pieces',
  'has a small buffer': 'a-large-frame',
  'matches by position': 'replies-out-of-order',
  'dies of a stray reply': 'stray-replies',
  'refuses new values': 'new-fields-and-values',
  'forgets new kinds': 'errors-known-and-new',
  'takes a call for a reply': 'unknown-notification-and-call',
  'hangs when the server dies': 'the-server-ends',
  'never cancels': 'the-server-stalls',
  'takes the id 0 for none': 'a-handler-calls-back',
  'stops reading in a handler': 'a-handler-calls-back',
  'takes one item of each message': 'streams-interleave',
};

await describe('the suite catches a client that', { concurrency: 4 }, () => {
  for (const [fault, filter] of Object.entries(catches))
    test(fault, async () => {
      const { results } = await runConformance({
        client: true,
        command: planted(fault),
        filter,
        timeoutMs: 4000,
      });
      assert.equal(results[0].status, 'failed');
      assert(
        results[0].transcript.some((line) => line.includes('"protocolVersion"')),
        'It got past the handshake.',
      );
    });
});

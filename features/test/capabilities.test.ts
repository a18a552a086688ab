import assert from 'node:assert/strict';
import { once } from 'node:events';
import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { spawnClient } from 'holon-runtime/transport';
import { peakMegabytes, RawServer, refusal, runtimeWithGoal, scratchDb, scratchFolder } from '#testing';
import { fillArgv } from '../src/capabilities/command.ts';
import { loose, node, planned } from './planned-run.ts';

async function withUserConfig(toml, env = {}) {
  const home = scratchFolder();
  mkdirSync(join(home, '.holon'));
  writeFileSync(join(home, '.holon/config.toml'), toml);
  const db = scratchDb();
  let stderr = '';
  const client = await spawnClient({
    db,
    cwd: home,
    env: { ...process.env, HOME: home, ...env },
    onStderr: (text) => (stderr += text),
  });
  return { client, db, stderr: () => stderr };
}

async function webServer(t) {
  const requests = [];
  const server = createServer((request, response) => {
    const key = String(request.headers['x-key']);
    void request.toArray().then((chunks) => {
      requests.push({ url: request.url, key, body: Buffer.concat(chunks).toString() });
      response.writeHead(Number(request.url.slice(1)) || 200, { location: '/200' }).end(`seen ${key}`);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

test('fs/write keeps what it replaces, and makes the folders that it needs', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const run = await planned(
    runtime,
    ...['small', 'binary', 'new/deep'].map((path) => ['fs/write', { path, text: 'new' }]),
  );
  writeFileSync(join(run.root, 'small'), 'old');
  writeFileSync(join(run.root, 'binary'), Buffer.from([0xff, 0]));
  assert.equal((await run.execute()).status, 'succeeded');
  const [small, binary] = (await run.evidence()).filter(({ kind }) => kind === 'observation');
  assert.equal(small.data.previousText, 'old');
  assert.equal(
    (await runtime.call('session-artifact/read', { id: binary.data.previousArtifactId })).base64,
    '/wA=',
  );
  assert.deepEqual(
    [readFileSync(join(run.root, 'new/deep'), 'utf8'), readdirSync(run.root).length],
    ['new', 3],
  );
});

test('no link leads out of the workspace or to the database', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const outside = scratchFolder();
  for (const path of [
    'folder/x',
    'dangling',
    'hard',
    join(outside, 'x'),
    'sub/../../x',
    '.holon/config.toml',
  ]) {
    const run = await planned(runtime, ['fs/write', { path, text: 'x' }]);
    symlinkSync(outside, join(run.root, 'folder'));
    symlinkSync(join(outside, 'y'), join(run.root, 'dangling'));
    linkSync(runtime.path, join(run.root, 'hard'));
    assert.equal((await run.execute()).error.kind, 'blocked', path);
  }
  assert.deepEqual(readdirSync(outside), []);
});

test('a program gets no shell, and one that fails, is missing or is late fails its run', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const echo = await planned(runtime, ['process/exec', { argv: ['echo', '$HOME; touch x'] }]);
  await echo.execute();
  assert.deepEqual((await echo.evidence())[0].data, {
    exitCode: 0,
    stdout: '$HOME; touch x\n',
    stderr: '',
    truncated: false,
  });

  const steps = [
    node('console.error("no"); process.exit(3)'),
    ['process/exec', { argv: ['no-such-program'] }],
    node('for (;;);', { timeoutMs: 100 }),
  ];
  for (const [index, step] of steps.entries()) {
    const run = await planned(runtime, step);
    assert.equal((await run.execute()).error.kind, 'capability_failed');
    if (index === 0) assert.equal((await run.evidence())[0].data.stderr, 'no\n');
  }
});

test('a program that prints 1 GiB costs bounded memory', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const run = await planned(runtime, [
    'process/exec',
    { argv: ['head', '-c', String(2 ** 30), '/dev/zero'] },
  ]);
  await runtime.call('execution-approval/decide', {
    id: (await run.execute()).waitingFor[0].approvalId,
    decision: 'approve',
  });
  const server = await RawServer.initialized(runtime.path);
  assert.equal((await server.call('run/execute', { id: run.id })).status, 'succeeded');
  t.diagnostic(`peak ${peakMegabytes(server.child.pid)} MB`);
  assert((peakMegabytes(server.child.pid) ?? 0) < 200);
  assert.equal((await run.evidence())[0].data.truncated, true);
  await server.stop();
});

test('a secret reaches only where it is spelled, and is stored and printed nowhere', async (t) => {
  const secret = 's3cr3t/"value"';
  const { url, requests } = await webServer(t);
  const { client, db, stderr } = await withUserConfig(
    'autonomy = "unrestricted"\nsecrets.KEY.env = "THE_KEY"',
    { THE_KEY: secret },
  );
  const KEY = { $secret: 'KEY' };
  const run = await planned(
    client,
    ['http/request', { url, headers: { 'x-key': KEY } }],
    ['log/write', { message: KEY }],
    node('console.log(process.env.THE_KEY)'),
    node(
      `const key = fs.readFileSync(0, 'utf8'); console.log(JSON.stringify(key), btoa(key), encodeURIComponent(key))`,
      { stdin: KEY },
    ),
    node(`process.stdout.write('x'.repeat(128 * 1024 - 6) + process.env.K)`, { env: { K: KEY } }),
    node(`console.log(btoa('user:' + process.env.K)); fs.writeFileSync('env', 'K=' + process.env.K)`, {
      env: { K: KEY },
    }),
    ['fs/read', { path: 'env', offset: 3 }],
    ['process/exec', { argv: [KEY] }],
  );
  assert.equal((await run.execute()).status, 'failed');
  const data = (await run.evidence()).map((one) => one.data);
  assert.deepEqual([requests[0].key, data[0].body, data[2].stdout], [secret, 'seen [secret]', 'undefined\n']);
  assert.equal(data[3].stdout, '"[secret]" [secret]= [secret]\n');
  assert.deepEqual([data[5].stdout.includes('[secret]'), data[6].text], [true, '[secret]']);
  await refusal(
    (await planned(client, ['log/write', { message: { $secret: 'PATH' } }])).execute(),
    'blocked',
  );
  await client.close();
  for (const text of [
    stderr(),
    ...readdirSync(dirname(db)).map((file) => readFileSync(join(dirname(db), file), 'latin1')),
  ])
    assert(!text.includes('s3cr3t'));
});

test('HTTP follows no redirect and fails on an error status; a webhook and a configured command run', async (t) => {
  const { url, requests } = await webServer(t);
  const { client } = await withUserConfig(`
    autonomy = "allow-all"
    notify = { adapter = "webhook", url = "${url}/hook" }
    [capabilities.deploy]
    command = ["sh", "-c", 'cat; echo " $*"', "sh", "--to", "\${stage}", "--tag=\${tag}", "--"]
    dryRunArgs = ["--dry"]`);
  const run = await planned(
    client,
    ['deploy', { stage: 'a b' }],
    ['notify/send', { message: 'Hi' }],
    ['http/request', { url: `${url}/302` }],
    ['http/request', { url: `${url}/500` }],
  );
  await client.call('run/execute-safe', { id: run.id });
  assert.deepEqual(requests, []);
  assert.equal((await run.execute()).error.kind, 'capability_failed');
  const data = (await run.evidence()).map((one) => one.data);
  assert.deepEqual(
    [data[0].stdout, data[1].stdout],
    ['{"stage":"a b"} --to a b --dry --\n', '{"stage":"a b"} --to a b --\n'],
  );
  assert.deepEqual(
    requests.map((request) => [request.url, request.body]),
    [
      ['/hook', '{"message":"Hi"}'],
      ['/302', ''],
      ['/500', ''],
    ],
  );
  await client.close();
});

test('placeholders fill arguments, and values stay values', () => {
  const template = ['git', 'log', '--max-count', '${count}', '--format=${format}', '${paths}'];
  assert.deepEqual(fillArgv(template, {}), ['git', 'log']);
  assert.deepEqual(fillArgv(template, { count: -1, format: '${count} $&', paths: ['a b', 'c'] }), [
    'git',
    'log',
    '--max-count',
    '-1',
    '--format=${count} $&',
    'a b',
    'c',
  ]);
  assert.deepEqual(fillArgv(template, { count: [] }), ['git', 'log']);
  assert.throws(() => fillArgv(template, { paths: '--output=x' }), { kind: 'invalid_params' });
});

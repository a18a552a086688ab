import assert from 'node:assert/strict';
import { once } from 'node:events';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { Runtime } from 'holon-runtime/runtime-core';
import { spawnClient } from 'holon-runtime/transport';
import {
  frame,
  peakMegabytes,
  RawServer,
  refusal,
  runtimeWithGoal,
  scratchDb,
  scratchFolder,
  until,
} from '#testing';

const loose = { autonomy: 'unrestricted' };
const node = (source, more) => ['process/exec', { argv: [process.execPath, '-e', source], ...more }];
/** Notes each start in a file, with a child that would outlive a careless kill. Then it hangs. */
const hanging = node(
  `const child = child_process.spawn('sleep', ['60']); fs.appendFileSync('started', child.pid + '\\n');`,
);

/** Queues a run of these steps, in a workspace of its own, and returns how to look at it. */
async function planned({ call }, ...steps) {
  const root = scratchFolder();
  const { id: workspaceId } = await call('workspace/create', { name: root, root });
  const { id: goalId } = await call('goal/create', { title: 'Work', workspaceId, autoEndToEnd: true });
  const { id: planId } = await call('plan/create', {
    goalId,
    title: 'Plan',
    steps: steps.map(([capability, input], n) => ({ key: `s${n}`, title: 'Step', capability, input })),
  });
  const run = await call('run/create', { planId });
  const starts = () =>
    existsSync(join(root, 'started'))
      ? readFileSync(join(root, 'started'), 'utf8').split('\n').filter(Boolean)
      : [];
  const evidence = async () => (await call('evidence/list', { runId: run.id })).items;
  return {
    root,
    goalId,
    id: run.id,
    stepId: run.steps[0].id,
    starts,
    evidence,
    execute: (options) => call('run/execute', { id: run.id }, options),
  };
}

function isGone(pid) {
  try {
    process.kill(Number(pid), 0);
    // An orphan stays a zombie in a container that has no init.
    return readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return true;
  }
}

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

test('a running step holds nothing up, is not started twice, and dies with its children when cancelled from elsewhere', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const other = await Runtime.open(runtime.path, { ...loose, config: false, lockWaitMs: 2000 });
  const run = await planned(runtime, hanging);
  const running = run.execute();
  await until(() => run.starts().length > 0);
  await runtime.call('goal/create', { title: 'Meanwhile' });
  assert.equal((await other.call('run/execute', { id: run.id })).waitingFor[0].kind, 'step-running');
  await refusal(other.call('plan-step/set-status', { id: run.stepId, status: 'pending' }), 'invalid_state');
  await other.call('run/cancel', { id: run.id });
  assert.deepEqual([(await running).status, run.starts().length], ['cancelled', 1]);
  await until(() => isGone(run.starts()[0]));
  await other.close();
});

test('a cancelled call leaves its step to a person', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const run = await planned(runtime, hanging);
  const stop = new AbortController();
  const running = refusal(run.execute({ signal: stop.signal }), 'cancelled');
  await until(() => run.starts().length > 0);
  stop.abort();
  await running;
  assert.deepEqual([(await run.execute()).waitingFor[0].kind, run.starts().length], ['needs-decision', 1]);
});

test('after a kill, a side effect is not repeated without a decision and a new approval', async (t) => {
  let ahead = 0;
  const runtime = await runtimeWithGoal(t, scratchDb(), { clock: () => new Date(Date.now() + ahead) });
  const run = await planned(
    runtime,
    node(
      `fs.appendFileSync('started', '1\\n'); if (fs.statSync('started').size === 2) process.kill(process.ppid, 'SIGKILL')`,
    ),
  );
  const approve = async () =>
    runtime.call('execution-approval/decide', {
      id: (await run.execute()).waitingFor[0].approvalId,
      decision: 'approve',
    });
  await approve();
  const server = await RawServer.initialized(runtime.path);
  server.write(frame(1, 'run/execute', { id: run.id }));
  await server.exited;
  server.child.stdout.destroy();

  ahead = 31_000;
  assert.equal((await runtime.call('run/read', { id: run.id })).status, 'waiting');
  assert.deepEqual(
    (await runtime.call('inbox/list')).items.map(({ kind, id }) => [kind, id]),
    [['resume-decision', run.stepId]],
  );
  assert.deepEqual([(await run.execute()).waitingFor[0].kind, run.starts().length], ['needs-decision', 1]);
  await runtime.call('plan-step/set-status', { id: run.stepId, status: 'pending' });
  await approve();
  assert.deepEqual([(await run.execute()).status, run.starts().length], ['succeeded', 2]);
});

test('an idempotent step that was cut off runs again by itself', async (t) => {
  const stop = new AbortController();
  let runs = 0;
  const flaky = {
    key: 'flaky',
    description: '',
    effect: 'reversible',
    idempotent: true,
    inputSchema: {},
    run: () => (++runs > 1 ? 'done' : (stop.abort(), new Promise(() => {}))),
  };
  const run = await planned(await runtimeWithGoal(t, scratchDb(), { ...loose, capabilities: [flaky] }), [
    'flaky',
    {},
  ]);
  await refusal(run.execute({ signal: stop.signal }), 'cancelled');
  assert.deepEqual([(await run.execute()).status, runs], ['succeeded', 2]);
});

test('on SIGTERM no new step starts, and a program that is still running after five seconds is killed', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const quick = await planned(runtime, node(`fs.writeFileSync('started', '1'); setTimeout(() => {}, 1500)`), [
    'fs/list',
    {},
  ]);
  const slow = await planned(runtime, hanging);
  const server = new RawServer(runtime.path, '--autonomy', 'unrestricted');
  server.write(
    frame(0, 'runtime/initialize') + [quick, slow].map(({ id }) => frame(id, 'run/execute', { id })).join(''),
  );
  await until(() => quick.starts().length + slow.starts().length === 2);
  server.child.kill('SIGTERM');
  await server.next();
  assert.deepEqual(
    (await server.next()).result.steps.map(({ status }) => status),
    ['succeeded', 'pending'],
  );
  assert.equal(await server.exited, 0);
  await until(() => isGone(slow.starts()[0]));
  server.child.stdout.destroy();
});

test('an approval does not cover an input that has changed since', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const run = await planned(runtime, ['fs/write', { path: 'a', text: 'shown' }]);
  await runtime.call('execution-approval/decide', {
    id: (await run.execute()).waitingFor[0].approvalId,
    decision: 'approve',
  });
  await runtime.call('plan-step/set-capability-reference', {
    id: run.stepId,
    capability: 'fs/write',
    input: { path: 'a', text: 'other' },
  });
  assert.deepEqual([(await run.execute()).status, readdirSync(run.root)], ['waiting', []]);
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
    ['process/exec', { argv: [KEY] }],
  );
  assert.equal((await run.execute()).status, 'failed');
  const data = (await run.evidence()).map((one) => one.data);
  assert.deepEqual([requests[0].key, data[0].body, data[2].stdout], [secret, 'seen [secret]', 'undefined\n']);
  assert.equal(data[3].stdout, '"[secret]" [secret]= [secret]\n');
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
    command = ["sh", "-c", 'cat; echo " $*"', "sh", "--to", "\${stage}", "--tag=\${tag}"]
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
    ['{"stage":"a b"} --to a b --dry\n', '{"stage":"a b"} --to a b\n'],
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

test('a turn that has been silent for ten minutes is in the inbox', async (t) => {
  let now = Date.UTC(2026, 0, 1);
  const { call } = await runtimeWithGoal(t, ':memory:', { clock: () => new Date(now) });
  await call('turn/start', { id: 't', goalId: 'g', input: 'Go' });
  now += 599_999;
  assert.deepEqual((await call('inbox/list')).items, []);
  now += 1;
  assert.equal((await call('inbox/list')).items[0].kind, 'silent-turn');
});

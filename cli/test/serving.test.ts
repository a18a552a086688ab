import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { frame, HOLON, holon, Running, run, scratchDb, until } from '#testing';

const env = { TOKEN: 'open-sesame-1234' };
const token = ['--remote-token-env', 'TOKEN'];
const lines = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

async function listen(db, ...flags) {
  const listener = new Running(
    process.execPath,
    [HOLON, 'transport', 'tcp-readonly', '--json', '--db', db, ...flags],
    { env },
  );
  await until(() => listener.stdout.includes('\n'));
  return { listener, url: `tcp://${lines(listener.stdout)[0].data.address}` };
}

test('a piped file records a session, which --connect then follows', async () => {
  const db = scratchDb();
  const recorded = await holon(['transport', 'stdio', '--db', db], {
    input: readFileSync('examples/session.jsonl'),
  });
  assert.deepEqual(
    lines(recorded.stdout).map(({ id, error }) => error ?? id),
    [1, 2, 3, 4, 5, 6],
  );

  const { listener, url } = await listen(db, ...token);
  const follower = new Running(
    process.execPath,
    [HOLON, '--connect', url, ...token, 'session-event', 'list', '--goal-id', 'fix-login', '--follow'],
    { env },
  );
  await until(() => follower.stdout.includes('status=completed'));
  await holon(['goal', 'set-status', 'fix-login', '--status', 'completed', '--db', db]);
  await until(() => follower.stdout.includes('goal-status'));
  follower.child.kill('SIGINT');

  const [followed, served] = await Promise.all([follower.finished, listener.finished]);
  assert.deepEqual([followed.code, followed.stderr, served.code], [0, '', 0]);
  assert.match(followed.stdout, /4 .* message +assistant: The cookie has expired\./);
  assert(!(served.stdout + served.stderr).includes(env.TOKEN));
});

test('a token file may have a BOM and a newline; a remote write is refused; a signal ends the listener', async () => {
  const [db, file] = [scratchDb(), scratchDb()];
  writeFileSync(file, `\ufeff${env.TOKEN}\r\n`);
  const { listener, url } = await listen(db, '--token-file', file, '--max-sessions', '5');
  const remote = async (...args) =>
    lines((await holon(['--connect', url, ...token, '--json', ...args], { env })).stdout)[0];
  assert.equal((await remote('status')).data.initialized, false);
  assert.equal((await remote('goal', 'create', '--title', 'No')).error.kind, 'remote_forbidden');
  listener.child.kill('SIGTERM');
  const { code, stdout } = await listener.finished;
  const { shutdownReason, servedSessions } = lines(stdout)[1].data;
  assert.deepEqual([code, shutdownReason, servedSessions, existsSync(db)], [0, 'signal', 2, false]);
});

test('a listener without a usable token exits 2, and never repeats what it was given', async () => {
  for (const flags of [
    [],
    ['--remote-token-env', env.TOKEN],
    ['--token-file', env.TOKEN],
    [...token, '--token-file', 'x'],
  ]) {
    const { code, stdout, stderr } = await holon(
      ['transport', 'tcp-readonly', '--db', scratchDb(), ...flags],
      { env },
    );
    assert.deepEqual([code, stdout, stderr.includes(env.TOKEN)], [2, '', false]);
  }
});

test('stdio on a file that is no database answers with the typed error and exits 1', async () => {
  const db = scratchDb();
  writeFileSync(db, 'Dear diary');
  const { code, stdout } = await holon(['transport', 'stdio', '--json', '--db', db], {
    input: frame(1, 'runtime/initialize'),
  });
  assert.deepEqual([code, lines(stdout).map(({ error }) => error.data.kind)], [1, ['storage_failed']]);
});

test('stdio exits 1 when its replies cannot be written', {
  skip: !existsSync('/dev/full') && 'needs /dev/full',
}, async () => {
  const script = 'exec "$0" "$1" transport stdio --db "$2" > /dev/full';
  const { code, stderr } = await run('sh', ['-c', script, process.execPath, HOLON, scratchDb()], {
    input: frame(1, 'runtime/initialize'),
  });
  assert.equal(code, 1);
  assert.match(stderr, /ENOSPC/);
});

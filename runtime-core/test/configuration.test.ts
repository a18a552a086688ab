import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith, holon, scratchFolder } from '#testing';

/** Runs the CLI in a project, as a user with a home of their own. */
function machine(user, project) {
  const [home, cwd] = [folderWith(user), folderWith(project)];
  return async (args, env) =>
    JSON.parse((await holon(['--json', ...args], { cwd, env: { HOME: home, ...env } })).stdout);
}

test('flags beat variables, which beat the project, which beats the user', async () => {
  const run = machine(
    { '.holon/config.toml': '\ufeffautonomy = "allow-all"\r\n\r\n' },
    { '.holon/config.toml': 'autonomy = "selective"' },
  );
  const autonomy = async (flags, env) =>
    (await run(['config', 'show', ...flags], env)).data.values.find(({ key }) => key === 'autonomy');
  const env = { HOLON_AUTONOMY: 'unrestricted' };
  assert.deepEqual(await autonomy(['--autonomy', 'ask'], env), {
    key: 'autonomy',
    value: 'ask',
    source: 'flag',
  });
  assert.equal((await autonomy([], env)).source, 'HOLON_AUTONOMY');
  assert.equal((await autonomy([])).value, 'selective');
});

test('a project can tighten, and can neither loosen nor vouch', async () => {
  const run = machine(
    {},
    {
      '.holon/config.toml':
        'autonomy = "unrestricted"\npolicy = "p.toml"\nsecrets.A.env = "A"\n[capabilities.x]\ncommand = ["true"]\neffect = "read-only"\ndryRunArgs = ["-n"]',
      '.holon/p.toml':
        'rules = [{ decision = "allow", capability = "*" }, { decision = "deny", capability = "peek" }]',
    },
  );
  const lenient = join(scratchFolder(), 'lenient.toml');
  await run(['initialize']);
  const request = async (tool, effect) =>
    (await run(['execution-approval', 'request', '--tool', tool, '--effect', effect])).data.status;
  assert.deepEqual(
    [
      await request('shell', 'reversible'),
      await request('peek', 'read-only'),
      await request('x', 'read-only'),
    ],
    ['pending', 'rejected', 'pending'],
  );
  writeFileSync(lenient, 'rules = []');
  assert.equal(
    (
      await run(['execution-approval', 'request', '--tool', 'peek', '--effect', 'read-only'], {
        HOLON_POLICY: lenient,
      })
    ).data.status,
    'rejected',
  );
  const { effect, supportsDryRun } = (await run(['capability-catalog', 'read', 'x'])).data;
  assert.deepEqual(
    [effect, supportsDryRun, (await run(['config', 'show'])).data.ignored.length],
    ['irreversible', false, 5],
  );
});

test('a bad file stops everything, and the error names the file and the key', async () => {
  const faults = [
    ['autonomy = "yolo"', 'autonomy'],
    ['autonomi = "ask"', 'autonomi'],
    ['secrets.A = {}', 'secrets.A'],
    ['notify.adapter = "webhook"', 'notify.url'],
    ['capabilities."fs/read".command = ["cat"]', 'capabilities.fs/read'],
    ['autonomy = ', ''],
  ];
  for (const [toml, key] of faults) {
    const { error } = await machine({ '.holon/config.toml': toml }, {})(['initialize']);
    assert.deepEqual(
      [error.kind, error.details.key, error.details.file.endsWith('config.toml')],
      ['invalid_params', key, true],
    );
  }
  const run = machine({}, { 'empty.toml': '', 'vague.toml': '[[rules]]\ndecision = "allow"' });
  for (const flags of [
    ['--policy', 'vague.toml'],
    ['--policy', 'missing.toml'],
    ['--policy', 'empty.toml'],
    ['--autonomy', 'yolo'],
  ]) {
    assert.equal((await run(['initialize', ...flags])).error.kind, 'invalid_params');
  }
});

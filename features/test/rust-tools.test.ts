import assert from 'node:assert/strict';
import { appendFileSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { holon, refusal, runtimeWithGoal, scratchDb, scratchFolder, until, without } from '#testing';

const skip = without('cargo');
const proposal = (main, more = {}) => ({
  id: 't',
  name: 'tool',
  effect: 'reversible',
  files: { 'src/main.rs': main },
  inputSchema: {},
  outputSchema: {},
  tests: [{ input: {}, expected: 1 }],
  ...more,
});

async function proposed(t, main, options) {
  const runtime = await runtimeWithGoal(t, scratchDb(), options);
  const { sourceHash } = await runtime.call('rust-code-tool/create-frozen-tool-proposal', proposal(main));
  const on = (verb, params = {}, callOptions = {}) =>
    runtime.call(`rust-code-tool/${verb}`, { id: 't', ...params }, callOptions);
  return { runtime, on, folder: join(dirname(runtime.path), '.holon/tools', sourceHash) };
}

test('a tool runs under the policy, and not once its program has changed', { skip }, async (t) => {
  const { runtime, on } = await proposed(t, 'fn main() { print!("1") }');
  // A workspace above the tool's folder must not claim it.
  writeFileSync(join(dirname(runtime.path), 'Cargo.toml'), '[workspace]\n');
  const { binaryPath } = await on('build');
  const tested = await on('test');
  assert.deepEqual(await on('build'), tested, 'An unchanged tool was built again.');

  await runtime.call('workflow-definition/create', {
    id: 'd',
    name: 'Use',
    steps: [{ key: 'a', kind: 'capability', capability: 'rust/tool' }],
  });
  async function used() {
    const { id } = await runtime.call('workflow-run/create', { definitionId: 'd' });
    const { steps } = await runtime.call('workflow-run/execute-ready', { id });
    await runtime.call('execution-approval/decide', { id: steps[0].approvalId, decision: 'approve' });
    return runtime.call('workflow-run/execute-ready', { id });
  }
  assert.equal((await used()).status, 'succeeded');
  appendFileSync(binaryPath, 'x');
  assert.match((await used()).error.message, /not the one that was built/);
  await refusal(on('test'), 'blocked');
  assert.equal((await on('build')).status, 'built');
  await on('test');
  assert.equal((await used()).status, 'succeeded');
});

test('a slow build shows progress, holds up nothing, and leaves nothing when it is stopped', {
  skip,
}, async (t) => {
  const endless =
    '#![allow(long_running_const_eval, unknown_lints)]\nconst N: u8 = loop {};\nfn main() { print!("{}", N) }';
  const { runtime, on, folder } = await proposed(t, endless);
  const stop = new AbortController();
  const building = on('build', {}, { signal: stop.signal });
  await until(async () => (await on('read')).progress?.startsWith('Compiling tool'));
  await runtime.call('goal/create', { title: 'Written meanwhile' });
  stop.abort();
  await refusal(building, 'cancelled');
  const { status, progress } = await on('read');
  assert.deepEqual([status, progress, readdirSync(folder)], ['proposed', null, []]);
  assert.match(
    (await refusal(on('build', { timeoutMs: 50 }), 'capability_failed')).message,
    /killed after 50 ms/,
  );
});

test('without cargo, or against the policy, a build is blocked', async (t) => {
  const policy = join(dirname(scratchDb()), 'policy.toml');
  writeFileSync(policy, '[[rules]]\ndecision = "deny"\ncapability = "rust-code-tool/*"\n');
  const { runtime, on } = await proposed(t, 'fn main() {}', { policy });
  for (const verb of ['build', 'test'])
    assert.match((await refusal(on(verb), 'blocked')).message, /policy denies/);
  const { code, stderr } = await holon(['rust-code-tool', 'build', 't', '--db', runtime.path], {
    env: { PATH: '' },
  });
  assert.deepEqual(
    [code, /no working cargo.*\[blocked\]\nfix: Install Rust/.test(stderr)],
    [1, true],
    stderr,
  );
  assert.equal((await on('read')).status, 'proposed');
});

test('a tool that takes in a file outside its own does not build', { skip }, async (t) => {
  const outside = join(scratchFolder(), 'an answer.txt');
  writeFileSync(outside, '1');
  const { on } = await proposed(t, `fn main() { print!("{}", include_str!(concat!("${outside}"))) }`);
  assert.match(
    (await refusal(on('build'), 'capability_failed')).message,
    /an answer\.txt, which is not one of its files/,
  );
  const own = await proposed(t, 'fn main() { print!("{}", include_str!("../Cargo.toml").len()) }');
  assert.equal((await own.on('build')).status, 'built');
});

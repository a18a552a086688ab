/** `npm run test:python`: ruff, mypy, and the package's tests against its wheel in a fresh virtual environment. */
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { HOLON, scratchFolder, without } from '#testing';

const missing = without('ruff') || without('mypy') || without('python3') || without('openssl');
if (missing) {
  console.log(`Skipped: ${missing}.`);
  process.exit(0);
}

const scratch = scratchFolder();
function run(program: string, ...args: string[]): void {
  const env = {
    ...process.env,
    MYPYPATH: `python/src:${scratch}`,
    PYTHONPATH: undefined,
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  };
  execFileSync(program, args, { stdio: 'inherit', env, timeout: 300_000 });
}

const sources = {
  indexer: 'examples/indexer/contract.ts',
  awkward: 'contract-tools/test/awkward.ts',
  petstore: 'node_modules/@open-rpc/examples/build/service-descriptions/petstore-expanded-openrpc.json',
};
const generated = Object.entries(sources).map(([name, source]) => {
  const path = join(scratch, `${name}.py`);
  run(process.execPath, HOLON, 'contract', 'python', source, '--out', path);
  return path;
});

run('ruff', 'format', '--check', '.');
run('ruff', 'check', '.');
run(
  'mypy',
  '--strict',
  '--python-version=3.10',
  'python/src/holon',
  'python/backend.py',
  'examples/session.py',
  'examples/worker.py',
  'examples/trip.py',
  'scripts/faults/function_worker.py',
  'python/tests/typed_use.py',
  ...generated,
);

const python = join(scratch, 'venv/bin/python');
run('python3', '-m', 'venv', join(scratch, 'venv'));
run(python, '-m', 'pip', 'wheel', '--quiet', '--no-index', '--wheel-dir', scratch, './python');
run(
  python,
  '-m',
  'pip',
  'install',
  '--quiet',
  '--no-index',
  ...readdirSync(scratch)
    .filter((file) => file.endsWith('.whl'))
    .map((file) => join(scratch, file)),
);
run(
  python,
  '-W',
  'error::ResourceWarning',
  '-m',
  'unittest',
  'discover',
  '--start-directory',
  'python/tests',
);

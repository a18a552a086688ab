/** Runs every test file, or those whose path holds one of the arguments. Node 20 cannot take a glob. */
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';

const wanted = process.argv.slice(2);
const files = readdirSync('.')
  .filter((folder) => existsSync(`${folder}/test`))
  .flatMap((folder) => readdirSync(`${folder}/test`).map((file) => `${folder}/test/${file}`))
  .filter(
    (file) =>
      file.endsWith('.test.ts') && (wanted.length === 0 || wanted.some((part) => file.includes(part))),
  );

// Given nothing, Node would pass with no test run.
if (files.length === 0) {
  console.error('No test file matches.');
  process.exit(1);
}
const flags = [
  '--conditions=holon-source',
  '--import=tsx',
  '--import=./scripts/testing/no-leaks.ts',
  '--test',
  '--test-reporter=spec',
  '--test-concurrency=2',
  '--test-timeout=480000',
];
process.exit(spawnSync(process.execPath, [...flags, ...files], { stdio: 'inherit' }).status ?? 1);

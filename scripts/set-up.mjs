/** Installs the dependencies if they are missing or stale, and builds. Plain JavaScript: it runs before tsx exists. */
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

function packagesOf(lockfile) {
  return existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, 'utf8')).packages : {};
}

// Compared by content and not by date, because compiling SQLite makes a needless install cost minutes.
const installed = packagesOf('node_modules/.package-lock.json');
const current = Object.entries(packagesOf('package-lock.json')).every(
  ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
);

if (!current)
  console.error('Installing. Where there is no prebuilt SQLite module, compiling it takes a minute or two.');
// Installing builds too, through the "prepare" script.
const command = current ? 'npm run --silent build' : 'npm ci --include=dev';
process.exit(spawnSync(command, { stdio: ['ignore', 2, 2], shell: true }).status ?? 1);

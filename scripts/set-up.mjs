/** Installs the dependencies if they are missing or stale, and builds. Plain JavaScript: it runs before tsx exists. */
import { spawnSync } from 'node:child_process';
import { isInstalled } from './is-installed.mjs';

const current = isInstalled('.');

if (!current)
  console.error('Installing. Where there is no prebuilt SQLite module, compiling it takes a minute or two.');
// Installing builds too, through the "prepare" script.
const command = current ? 'npm run --silent build' : 'npm ci --include=dev';
process.exit(spawnSync(command, { stdio: ['ignore', 2, 2], shell: true }).status ?? 1);

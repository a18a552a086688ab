/** For the build: runs the bundled CLI with this process's arguments, and saves the bytecode of all that ran. */
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { cachePath, runBundle } from './code-cache.ts';

const folder = resolve('cli/dist');
const script = runBundle(folder);
process.once('exit', () => writeFileSync(cachePath(folder), script.createCachedData()));

import { resolve } from 'node:path';
import { build } from 'esbuild';
import type { Contender } from './driver.ts';

const cli = resolve('cli/dist/holon.cjs');

export const holon: Contender = { name: 'Holon', args: (db) => [cli, 'transport', 'stdio', '--db', db] };

export function baselineIn(checkout: string): Contender {
  const binary = resolve(checkout, 'cli/dist/holon.cjs');
  return { name: 'Baseline', args: (db) => [binary, 'transport', 'stdio', '--db', db] };
}

/** As on a Node other than the one that built it, where that has no compile cache of its own. */
export const holonUncached: Contender = {
  name: 'Holon without bytecode',
  args: (db) => [resolve('cli/dist/main.cjs'), 'transport', 'stdio', '--db', db],
};

export const holonTcp: Contender = {
  name: 'Holon over TCP',
  wire: 'tcp',
  args: (db) => [cli, 'transport', 'tcp-readonly', '--db', db, '--remote-token-env', 'TOKEN', '--json'],
};

/** Bundled, so that none is held back by how its modules load. */
export async function bundlePeer(name: string): Promise<Contender> {
  const outfile = resolve(`scripts/bench/dist/${name}.cjs`);
  await build({
    entryPoints: [`scripts/bench/servers/${name}.ts`],
    outfile,
    bundle: true,
    minify: true,
    platform: 'node',
    external: ['better-sqlite3'],
    logLevel: 'error',
  });
  return { name, args: (db) => [outfile, db], wire: name === 'vscode-jsonrpc' ? 'headers' : undefined };
}

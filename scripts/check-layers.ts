/** Holds each folder's source to the imports that docs/architecture.md allows it. */
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

const mayImport: Record<string, readonly string[]> = {
  rpc: [],
  protocol: ['rpc'],
  store: ['protocol'],
  'runtime-core': ['protocol', 'store'],
  transport: ['rpc', 'protocol'],
  conformance: ['protocol'],
  host: ['protocol', 'store', 'runtime-core', 'transport'],
  cli: ['protocol', 'store', 'runtime-core', 'transport', 'conformance', 'host'],
};

function faultOf(folder: string, file: string, specifier: string): string | undefined {
  if (specifier.startsWith('.')) {
    const inside = join(dirname(file), specifier).startsWith(folder + sep);
    return inside || (/\/test\//.test(file) && specifier.includes('/test/'))
      ? undefined
      : 'reaches into another folder by a relative path';
  }
  const other = /^(?:#|holon-runtime\/)([\w-]+)$/.exec(specifier)?.[1];
  if (other === undefined || !file.startsWith(join(folder, 'src'))) return undefined;
  return mayImport[folder]?.includes(other) ? undefined : `is not among the imports of ${folder}`;
}

for (const folder of [...Object.keys(mayImport), 'scripts', 'examples']) {
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.ts') || /(^|[\\/])(dist|node_modules)[\\/]/.test(name)) continue;
    const file = join(folder, name);
    for (const [, specifier = ''] of readFileSync(file, 'utf8').matchAll(/(?:from |import ?\(?)'([^']+)'/g)) {
      const fault = faultOf(folder, file, specifier);
      if (fault === undefined) continue;
      console.error(`${file}: '${specifier}' ${fault}`);
      process.exitCode = 1;
    }
  }
}

// Version 13 is allowed for users of later Nodes, but crashes Node 20 without a message.
const locked: string = JSON.parse(readFileSync('package-lock.json', 'utf8')).packages[
  'node_modules/better-sqlite3'
].version;
if (!locked.startsWith('12.')) {
  console.error(
    `package-lock.json has better-sqlite3 ${locked}. Make the lockfile on Node 20, so that it has 12.`,
  );
  process.exitCode = 1;
}

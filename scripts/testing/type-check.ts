import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '#protocol';
import { type Finished, run } from './processes.ts';
import { folderWith } from './scratch.ts';

/** Checks one file against the built package, as a user's project would, and prints the compiler's counts. */
export function typeCheck(source: string): Promise<Finished> {
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'es2022',
    noEmit: true,
    skipLibCheck: true,
    types: ['node'],
    typeRoots: [packageFile('node_modules/@types')],
  };
  const cwd = folderWith({
    'main.mts': source,
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['main.mts'] }),
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(packageFile('.'), join(cwd, 'node_modules/holon-runtime'));
  return run(packageFile('node_modules/.bin/tsc'), ['--extendedDiagnostics'], { cwd });
}

/** A contract in which every method has its own types, with a handler and a call for each. */
export function largeContract(size: number): string {
  const each = (line: (n: number) => string): string =>
    Array.from({ length: size }, (_, n) => line(n)).join('\n');
  return `
    import { createDispatcher, defineContract, method, Type } from 'holon-runtime/rpc';
    import { memoryClient } from 'holon-runtime/transport';
    const contract = defineContract({ name: 'large', version: '1', methods: {
      ${each(
        (n) => `'thing${n}/read': method({ summary: '', effect: 'read', example: { id${n}: '' },
          params: Type.Object({ id${n}: Type.String(), limit: Type.Optional(Type.Integer()) }),
          result: Type.Object({ name${n}: Type.String(), tags: Type.Array(Type.String()) }) }),`,
      )}
    } });
    const dispatcher = createDispatcher({ ...contract, handlers: {
      ${each((n) => `'thing${n}/read': ({ id${n} }) => ({ name${n}: id${n}, tags: [] }),`)}
    } });
    export const client = await memoryClient(dispatcher, { contract });
    ${each((n) => `(await client.call('thing${n}/read', { id${n}: '' })).name${n} satisfies string;`)}`;
}

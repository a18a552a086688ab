import { readdirSync, readFileSync } from 'node:fs';
import { holonProtocol, invalidParam, packageFile, quote, readOpenRpc, type RpcProtocol } from '#protocol';
import type { Case } from './case-format.ts';

/** The methods and results of an earlier release, whose document ships in the package. */
export function protocolOfRelease(release: string): RpcProtocol {
  const known = readdirSync(packageFile('releases'));
  if (!known.includes(release))
    throw invalidParam(
      '/release',
      `names no release ${quote(release)}`,
      `Use one of: ${known.join(', ')}. Leave it out for this one.`,
    );
  const { methods } = readOpenRpc(
    JSON.parse(readFileSync(packageFile(`releases/${release}/openrpc.json`), 'utf8')),
  );
  return { ...holonProtocol, version: release, methods };
}

export function isOfRelease({ since, steps }: Case, { version, methods }: RpcProtocol): boolean {
  const named = [...JSON.stringify(steps).matchAll(/"(?:call|pages|method)":"([^"]+)"/g)].map(
    ([, name = '']) => name,
  );
  const isLater = since !== undefined && since.localeCompare(version, 'en', { numeric: true }) > 0;
  return !isLater && named.every((name) => methods.has(name) || !holonProtocol.methods.has(name));
}

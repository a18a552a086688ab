import { existsSync, readFileSync } from 'node:fs';

function packagesOf(lockfile) {
  return existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, 'utf8')).packages : {};
}

/** Compared by content and not by date, because a needless install can cost minutes. */
export function isInstalled(folder) {
  const installed = packagesOf(`${folder}/node_modules/.package-lock.json`);
  return Object.entries(packagesOf(`${folder}/package-lock.json`)).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

import { resolve } from 'node:path';
import type { Plugin } from 'esbuild';

/** Modules that the binary has a faster form of. Each of those says why. */
const STAND_INS = [
  [/^\.\/compile-schema\.ts$/, 'cli/src/precompiled.ts'],
  [/^\.\/load-module\.ts$/, 'cli/src/bundled-sqlite.ts'],
] as const;

export const useStandIns: Plugin = {
  name: 'use-stand-ins',
  setup(bundler) {
    for (const [filter, file] of STAND_INS) bundler.onResolve({ filter }, () => ({ path: resolve(file) }));
  },
};

/** A script's first lines, after which it loads these of Node's modules when a name from one is first used. */
export const lazyBuiltins = `'use strict';
require = ((load) => (name) =>
  /^node:(child_process|fs\\/promises|timers\\/promises)$/.test(name)
    ? new Proxy({}, { get: (_, member) => load(name)[member] })
    : load(name))(require);`;

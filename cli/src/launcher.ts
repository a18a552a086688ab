#!/usr/bin/env node
/**
 * The `holon` binary. Compiling the bundle would take longer than the rest of a short command, so this
 * loads it with the bytecode that the build left beside it.
 */
import { existsSync } from 'node:fs';
import Module from 'node:module';
import { bundlePath, cachePath, runBundle } from './code-cache.ts';

if (existsSync(cachePath(__dirname))) {
  runBundle(__dirname);
} else {
  // Built on another Node. From version 22 on, Node can keep such a cache by itself.
  (Module as { enableCompileCache?: () => void }).enableCompileCache?.();
  require(bundlePath(__dirname));
}

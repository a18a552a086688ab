import { isAscii } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';

export function bundlePath(folder: string): string {
  return join(folder, 'main.cjs');
}

/** Bytecode is good only for the very Node that made it. */
export function cachePath(folder: string): string {
  return join(folder, `main-${process.version}-${process.platform}-${process.arch}.cache`);
}

/** Runs the bundle as Node would run a CommonJS file. Bytecode that V8 rejects is simply compiled again. */
export function runBundle(folder: string): Script {
  const filename = bundlePath(folder);
  const cache = cachePath(folder);
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const bytes = readFileSync(filename);
  const source = bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8');
  const script = new Script(Module.wrap(source), { filename, cachedData });
  script.runInThisContext()({}, createRequire(filename), {}, filename, folder);
  return script;
}

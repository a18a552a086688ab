import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** Finds a file that ships in this package, from the source, the build and the bundled CLI alike. */
export function packageFile(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve('holon-runtime/package.json')), path);
}

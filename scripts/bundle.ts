/** Bundles the CLI into one file, which starts several times faster than its modules do one by one. */
import { build } from 'esbuild';

await build({
  entryPoints: { holon: 'cli/src/main.ts' },
  outdir: 'cli/dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  conditions: ['holon-source'],
  define: { 'import.meta.url': '__filename' },
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
});

/** Builds the `holon` binary: one bundle, its validators compiled ahead, and V8's bytecode for both. */
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { writeNotices } from './notices.ts';
import { precompiledValidators } from './precompiled-validators.ts';

const options = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  conditions: ['holon-source'],
  logLevel: 'warning',
} satisfies BuildOptions;

// V8 tells one source from another only by its length, so old bytecode must never meet a new bundle.
for (const file of readdirSync('cli/dist')) if (file.endsWith('.cache')) rmSync(join('cli/dist', file));

const { metafile } = await build({
  ...options,
  entryPoints: ['cli/src/main.ts'],
  outfile: 'cli/dist/main.cjs',
  define: { 'import.meta.url': '__filename' },
  // Names stay, for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  metafile: true,
  plugins: [precompiledValidators],
});
writeNotices(Object.keys(metafile.inputs), 'cli/dist/licenses.txt');
await build({ ...options, entryPoints: ['cli/src/launcher.ts'], outfile: 'cli/dist/holon.cjs' });
chmodSync('cli/dist/holon.cjs', 0o755);

// V8 compiles a function when it first runs, so the bytecode is taken after a short session.
const scratch = mkdtempSync(join(tmpdir(), 'holon-build-'));
try {
  const recorder = join(scratch, 'record-bytecode.cjs');
  await build({ ...options, entryPoints: ['scripts/bundle/record-bytecode.ts'], outfile: recorder });
  const session = [
    ['runtime/initialize', {}],
    ['goal/create', { id: 'g', title: 'Warm up', operationId: 'create' }],
    ['turn/start', { id: 't', goalId: 'g', input: 'Go' }],
    ['session-event/append', { goalId: 'g', events: [{ kind: 'acme.note', turnId: 't' }] }],
    ['session-event/list', { goalId: 'g' }],
    ['goal/read', { id: 'g' }],
    ['runtime/status', {}],
  ].map(([method, params], id) => JSON.stringify({ jsonrpc: '2.0', id, method, params }));
  execFileSync(process.execPath, [recorder, 'transport', 'stdio', '--db', join(scratch, 'holon.db')], {
    input: session.join('\n'),
    // V8 flags from NODE_OPTIONS would make bytecode that only runs with the same flags accept.
    env: { ...process.env, NODE_OPTIONS: '' },
  });
} catch (error) {
  console.warn(`The CLI is built, but will start more slowly: its warm-up run failed.\n${String(error)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

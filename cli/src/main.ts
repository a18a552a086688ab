import { run } from './program.ts';

// `holon … | head -1` closes the pipe on purpose, which is no error. A server deals with it by itself.
process.stderr.on('error', () => {});
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (process.stdout.listenerCount('error') > 1) return;
  if (error.code !== 'EPIPE') console.error(`error: Cannot write to stdout (${error.code}).`);
  process.exit(error.code === 'EPIPE' ? 0 : 1);
});

// Not `process.exit`, which would drop whatever a slow reader has not taken yet.
void run(process.argv.slice(2)).then((code) => (process.exitCode = code));

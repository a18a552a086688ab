import { execFileSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Runtime } from 'holon-runtime/runtime-core';
import { markdownTable } from '#contract-tools';
import { ClaudeCodeFile, jsonl } from '../testing/transcripts.ts';
import type { Findings, Settings } from './samples.ts';

const GIGABYTE = 1e9;
const SOURCE = Array.from(
  { length: 4000 },
  (_, n) => `  const value${n} = await load("item-${n}", { retries: ${n % 7} });\n`,
).join('');

/**
 * Shaped after a public corpus of Claude Code sessions: about 1.3 MB a file and 3.7 KB a line, a third of the
 * lines progress, and most of the bytes in tool results, which the format writes twice.
 */
function session(): string {
  const file = new ClaudeCodeFile(randomUUID());
  const code = (length: number): string => SOURCE.slice(0, length);
  for (let n = 0; n < 72; n++) {
    if (n % 12 === 0) file.user(code(300));
    const id = randomBytes(12).toString('hex');
    const content = code(n % 36 === 5 ? 50_000 : n % 4 === 1 ? 6000 : 600);
    const structuredPatch = [
      { oldStart: 1, oldLines: 8, newStart: 1, newLines: 8, lines: code(500).split('\n') },
    ];
    if (n % 6 === 0)
      file.tool(
        id,
        'Edit',
        { new: code(600) },
        { content: code(400) },
        { originalFile: code(25_000), structuredPatch },
      );
    else
      file.tool(id, 'Read', { file_path: '/home/dev/shop/src/index.ts' }, { content }, { file: { content } });
    if (n % 2 === 0) file.says(`msg_${id}_2`, code(400));
    for (let tick = 0; tick < 2 - (n % 4 === 0 ? 1 : 0); tick++)
      file.add('progress', { data: { type: 'bash_progress', output: code(2000) } });
  }
  return jsonl(file.records);
}

function measure(task: string, db: string, subject = ''): { ms: number; megabytes: number } {
  const args = ['--import', 'tsx', 'scripts/bench/history-worker.ts', task, db, subject];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8', timeout: 600_000 }));
}

async function withEvents(db: string, count: number): Promise<string> {
  const runtime = await Runtime.open(db);
  await runtime.call('runtime/initialize');
  await runtime.call('goal/create', { id: 'g', title: 'One long goal' });
  for (let made = 0; made < count; made += 1000) {
    const { id: turnId } = await runtime.call('turn/start', { goalId: 'g', input: 'Go on' });
    const events = Array.from({ length: 1000 }, (_, n) => ({
      kind: n % 2 ? 'tool-result' : 'tool-call',
      turnId,
      payload: { callId: `${made + n - (n % 2)}`, name: `tool-${n % 14}`, outcome: 'ok' },
    }));
    await runtime.call('session-event/append', { goalId: 'g', events });
  }
  await runtime.close();
  return db;
}

/** Once each: these take seconds, and vary little. */
export async function history({ folder }: Settings): Promise<Findings> {
  const transcripts = join(folder, 'transcripts');
  mkdirSync(transcripts);
  let bytes = 0;
  for (let n = 0; bytes < GIGABYTE; n++) {
    const text = session();
    writeFileSync(join(transcripts, `${n}.jsonl`), text);
    bytes += Buffer.byteLength(text);
  }
  const db = join(folder, 'history.db');
  const [parse, first, again] = [
    measure('parse', db, transcripts),
    measure('import', db, transcripts),
    measure('import', db, transcripts),
  ];
  rmSync(transcripts, { recursive: true });
  const small = measure('analyze', await withEvents(join(folder, 'small.db'), 250_000));
  const large = measure('analyze', await withEvents(join(folder, 'large.db'), 1_000_000));

  const rows = Object.entries({
    'Only parse 1 GB of transcripts': parse,
    'Import them': first,
    'Import them again': again,
    'Analyze 250,000 events': small,
    'Analyze 1,000,000 events': large,
  }).map(([name, { ms, megabytes }]) => [name, (ms / 1000).toFixed(1), megabytes.toFixed(0)]);
  return {
    table: markdownTable(['History', 'Seconds', 'Peak MB'], rows),
    targets: [
      { name: 'Import, against only parsing', measured: parse.ms / first.ms, bound: 'at least', limit: 0.25 },
      { name: 'Import of 1 GB, peak MB', measured: first.megabytes, bound: 'at most', limit: 300 },
      {
        name: 'Analyze, time with 4 times the events',
        measured: large.ms / small.ms,
        bound: 'at most',
        limit: 4.5,
      },
      {
        name: 'Analyze, memory with 4 times the events',
        measured: large.megabytes / small.megabytes,
        bound: 'at most',
        limit: 1.25,
      },
    ],
  };
}

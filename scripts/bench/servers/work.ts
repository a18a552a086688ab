/** What every peer does for a request: Holon's own tables and SQLite settings, through prepared statements. */
import Database from 'better-sqlite3';

export const db: Database.Database = new Database(process.argv[2]);
db.exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  PRAGMA foreign_keys = ON;
  PRAGMA cache_size = -2000;
`);

const selectGoal = db.prepare<[string], { autoEndToEnd: number | boolean; metadata: string | null }>(
  `SELECT id, status, title, description, workspaceId, autoEndToEnd, metadata, createdAt, updatedAt
   FROM goals WHERE id = ?`,
);
const selectLastSeq = db
  .prepare<[string], number | null>('SELECT max(seq) FROM sessionEvents WHERE goalId = ?')
  .pluck();
const insertEvent = db.prepare(
  'INSERT INTO sessionEvents (goalId, seq, wireBytes, createdAt, kind, payload) VALUES (?, ?, ?, ?, ?, ?)',
);

export interface Append {
  goalId: string;
  events: { kind: string; payload: unknown }[];
}

export function readGoal({ id }: { id: string }): Record<string, unknown> {
  const goal = selectGoal.get(id);
  if (goal === undefined) throw new Error('No such goal.');
  goal.autoEndToEnd = goal.autoEndToEnd === 1;
  goal.metadata &&= JSON.parse(goal.metadata);
  return goal;
}

/** The caller provides the transaction. */
export function appendEvents({ goalId, events }: Append): Record<string, unknown> {
  let lastSeq = selectLastSeq.get(goalId) ?? 0;
  const now = new Date().toISOString();
  for (const { kind, payload } of events) {
    const text = JSON.stringify(payload);
    insertEvent.run(goalId, ++lastSeq, text.length, now, kind, text);
  }
  return { appended: events.length, duplicates: 0, lastSeq };
}

const transaction = db.transaction(appendEvents);

/** A library hands over one request at a time, so each is its own transaction. */
export function appendDurably(params: Append): Record<string, unknown> {
  return transaction.immediate(params);
}

/** Calls back with the whole lines of each chunk of stdin. */
export function onLines(handle: (lines: string[]) => void): void {
  let rest = '';
  process.stdin.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() ?? '';
    handle(lines);
  });
}

import type { QueryArrayResult } from 'pg';
import { BULK_ROWS, type Bulk, quoted } from '../bulk.ts';
import type { OpenOptions } from '../driver.ts';
import { databaseNotReady } from '../failures.ts';
import { encodeText } from './dialect.ts';
import { cannotConnect, copyCutOff } from './failures.ts';
import { writeLockKey } from './schema.ts';
import { Server } from './server.ts';

/** It writes if it may create. */
export async function postgresBulk(url: string, options: OpenOptions): Promise<Bulk> {
  const server = new Server(url, options);
  const { path } = server;
  const session = await server.open().catch((error: unknown) => Promise.reject(cannotConnect(error, path)));
  if (session === undefined) throw databaseNotReady();
  const query = (text: string, values: unknown[] = []): Promise<QueryArrayResult> =>
    session.client
      .query({ text, values, rowMode: 'array' })
      .catch((error: unknown) => Promise.reject(copyCutOff(error, path)));
  const number = async (text: string): Promise<number> => (await query(text)).rows[0]?.[0] ?? 0;
  const sequenceOf = (table: string): string => `pg_get_serial_sequence('"${table}"', 'seq')`;
  session.limitSilence(0);
  await query(
    `${session.begin(options.create ? 'write' : 'read')}; set local idle_in_transaction_session_timeout = 0`,
  );
  if (options.create) await query(`select pg_advisory_xact_lock(${writeLockKey()})`);
  return {
    async *rows(table, columns) {
      await query(`declare "${table}" cursor for select ${quoted(columns)} from "${table}"`);
      for (;;) {
        const { rows } = await query(`fetch ${BULK_ROWS} from "${table}"`);
        if (rows.length === 0) return;
        yield rows;
      }
    },
    async insert(table, columns, rows) {
      const places = rows.map(
        (row, at) => `(${row.map((_, column) => `$${at * row.length + column + 1}`).join()})`,
      );
      await query(
        `insert into "${table}" (${quoted(columns)}) values ${places.join()}`,
        rows.flat().map(encodeText),
      );
    },
    count: (table) => number(`select count(*) from "${table}"`),
    lastSeq: (table) => number(`select pg_sequence_last_value(${sequenceOf(table)}::regclass)`),
    async setLastSeq(table, seq) {
      if (seq > 0) await query(`select setval(${sequenceOf(table)}, $1)`, [seq]);
    },
    async commit() {
      await query('commit');
    },
    close: () => session.close(),
  };
}

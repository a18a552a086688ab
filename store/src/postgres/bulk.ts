import type { QueryArrayResult } from 'pg';
import { BULK_ROWS, type Bulk, quoted } from '../bulk.ts';
import type { OpenOptions } from '../driver.ts';
import { describeLocation } from '../location.ts';
import { databaseNotReady } from '../failures.ts';
import { encodeText } from './dialect.ts';
import { cannotConnect, copyCutOff } from './failures.ts';
import { disconnect, limitSilence, openClient, WRITE_LOCK } from './open-client.ts';

/** It writes if it may create. */
export async function postgresBulk(url: string, options: OpenOptions): Promise<Bulk> {
  const path = describeLocation(url);
  const client = await openClient(url, options).catch((error: unknown) =>
    Promise.reject(cannotConnect(error, path)),
  );
  if (client === undefined) throw databaseNotReady();
  const query = (text: string, values: unknown[] = []): Promise<QueryArrayResult> =>
    client
      .query({ text, values, rowMode: 'array' })
      .catch((error: unknown) => Promise.reject(copyCutOff(error, path)));
  const number = async (text: string): Promise<number> => (await query(text)).rows[0]?.[0] ?? 0;
  const sequenceOf = (table: string): string => `pg_get_serial_sequence('"${table}"', 'seq')`;
  limitSilence(client, 0);
  await query('set idle_in_transaction_session_timeout = 0');
  await query(
    options.create ? `begin; select ${WRITE_LOCK}` : 'begin isolation level repeatable read read only',
  );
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
    close: () => disconnect(client),
  };
}

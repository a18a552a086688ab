import { BULK_ROWS, type Bulk, quoted } from '../bulk.ts';
import type { Sqlite } from './native.ts';

export function sqliteBulk(db: Sqlite, write: boolean): Bulk {
  db.exec(`PRAGMA busy_timeout = 10000; BEGIN ${write ? 'IMMEDIATE' : ''}`);
  return {
    *rows(table, columns) {
      const rows: unknown[][] = [];
      for (const row of db
        .prepare(`select ${quoted(columns)} from "${table}"`)
        .raw()
        .iterate())
        if (rows.push(row as unknown[]) === BULK_ROWS) yield rows.splice(0);
      if (rows.length > 0) yield rows;
    },
    insert(table, columns, rows) {
      const insert = db.prepare(
        `insert into "${table}" (${quoted(columns)}) values (${columns.map(() => '?').join()})`,
      );
      for (const row of rows) insert.run(row);
    },
    count: (table) => db.prepare(`select count(*) from "${table}"`).pluck().get() as number,
    lastSeq: (table) =>
      db
        .prepare(
          `select max(coalesce((select seq from sqlite_sequence where name = ?), 0), coalesce((select max(seq) from "${table}"), 0))`,
        )
        .pluck()
        .get(table) as number,
    setLastSeq(table, seq) {
      db.prepare('delete from sqlite_sequence where name = ?').run(table);
      db.prepare('insert into sqlite_sequence values (?, ?)').run(table, seq);
    },
    commit: () => void db.exec('COMMIT'),
    close: () => void db.close(),
  };
}

export interface TableShape {
  readonly name: string;
  readonly columns: readonly string[];
  readonly isNumbered: boolean;
}

/** In the order in which the migrations made them, which puts owners first. The search index fills itself. */
export function tablesOf(db: Sqlite): TableShape[] {
  const own = `select name from sqlite_schema where type = 'table' and name not glob 'sqlite_*' and name not glob 'recallIndex*' order by rowid`;
  return (db.prepare(own).pluck().all() as string[]).map((name) => {
    const columns = db.pragma(`table_info("${name}")`) as { name: string; pk: number }[];
    return {
      name,
      columns: columns.map((column) => column.name),
      isNumbered: columns.some((column) => column.name === 'seq' && column.pk > 0),
    };
  });
}

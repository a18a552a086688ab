/**
 * A statement costs a server's client far more than a row does, so these turn many of one kind into few.
 * They work on the text, which is safe because all of it is compiled by Kysely and holds no values.
 */

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface Write extends Statement {
  /** Set for an insert that can be joined with others. Of those with the same, only the last is needed. */
  readonly row: unknown;
}

/** Each size is a prepared statement of its own, so there are few. */
const ROWS_PER_INSERT = [64, 16, 4, 1];

const widened = new Map<string, string>();

/** The other writes in their order, and then the inserts of each table together. */
export function* joined(writes: readonly Write[]): Generator<Statement> {
  const inserts = new Map<string, Map<unknown, Write>>();
  for (const write of writes) {
    const { sql, row } = write;
    if (row === undefined) yield write;
    else inserts.set(sql, (inserts.get(sql) ?? new Map()).set(row, write));
  }
  for (const [sql, byRow] of inserts) {
    const rows = [...byRow.values()];
    for (const count of ROWS_PER_INSERT) {
      while (rows.length >= count) {
        const parameters: unknown[] = [];
        for (const row of rows.splice(0, count)) parameters.push(...row.parameters);
        yield { sql: withRows(sql, count, parameters.length / count), parameters };
      }
    }
  }
}

function withRows(insert: string, count: number, width: number): string {
  const key = `${count} ${insert}`;
  let sql = widened.get(key);
  if (sql === undefined) {
    sql = insert.replace(/(?<=values )\(.*?\)/, (first) =>
      Array.from({ length: count }, (_, row) =>
        first.replace(/\$(\d+)/g, (_slot, n) => `$${Number(n) + row * width}`),
      ).join(),
    );
    widened.set(key, sql);
  }
  return sql;
}

/** One select for several lists of texts and integers. `offset 0` keeps the plan that it has for one. */
export function forEach(select: string, lists: readonly (readonly unknown[])[]): Statement {
  const first = lists[0] ?? [];
  const arrays = first.map((value, n) => `$${n + 1}::${typeof value === 'number' ? 'bigint' : 'text'}[]`);
  const names = first.map((_, n) => `p${n + 1}`);
  const lookUp = select.replace(/\$(\d+)/g, 'given.p$1');
  return {
    sql: `select found.* from unnest(${arrays.join()}) given(${names.join()}), lateral (${lookUp} offset 0) found`,
    parameters: first.map((_, n) => lists.map((list) => list[n])),
  };
}

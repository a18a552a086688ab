import { everyTable } from './columns.ts';
import { bulkOf } from './copy.ts';
import { damagedRow } from './failures.ts';

const MAX_FAULTS = 20;

/** The tables that hold JSON without having a DTO. */
const OTHER_TABLES = [
  ['operations', { key: ['id'], jsonNames: ['result'] }],
  ['workflowValues', { key: ['workflowRunId', 'stepKey'], jsonNames: ['value'] }],
] as const;

/** Names the rows whose JSON cannot be read, which an engine's own integrity check does not look at. */
export async function damagedRows(location: string): Promise<string[]> {
  const faults: string[] = [];
  const database = await bulkOf(location, false);
  try {
    for (const [table, { key, jsonNames }] of [...everyTable, ...OTHER_TABLES]) {
      if (jsonNames.length === 0) continue;
      for await (const rows of database.rows(table, [...key, ...jsonNames])) {
        for (const row of rows) {
          const column = jsonNames.find((_, index) => !isJson(row[key.length + index]));
          if (column) faults.push(damagedRow(table, row.slice(0, key.length).join(' '), column).message);
          if (faults.length === MAX_FAULTS) return faults;
        }
      }
    }
    return faults;
  } finally {
    await database.close();
  }
}

function isJson(text: unknown): boolean {
  try {
    JSON.parse(text as string);
    return true;
  } catch {
    return false;
  }
}

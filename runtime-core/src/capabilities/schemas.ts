import { compileReport, type Issue, type Report } from '#protocol';

/** By a schema's text, since a stored capability is a new object each time it is read. */
const reports = new Map<string, Report>();

/** Throws if the schema itself is at fault. */
export function issuesAgainst(schema: object, value: unknown): Issue[] {
  const text = JSON.stringify(schema);
  let report = reports.get(text);
  if (report === undefined) reports.set(text, (report = compileReport(schema, 'first')));
  return report(value);
}

export function schemaFault(schema: object | undefined): string | undefined {
  try {
    if (schema) issuesAgainst(schema, {});
    return undefined;
  } catch (error) {
    return `is not a usable JSON Schema (${(error as Error).message})`;
  }
}

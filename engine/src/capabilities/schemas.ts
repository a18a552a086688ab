/** The JSON Schemas that users give for their capabilities. */
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import type { Context as Realm, Script } from 'node:vm';
import { compileReport, type Issue, type Report } from '#protocol';
import { BoundedCache } from '#store';

/** An ordinary check of the largest input takes a tenth of this. A pattern that backtracks can take years. */
const MAX_CHECK_MS = 150;
/** What even the smallest schema takes once it is compiled, in the units of its text. */
const MIN_SCHEMA_SIZE = 1024;

/** A small schema without these takes time in step with its input, and needs no timer, which costs far more than the check. */
const SLOW_KEYWORDS = /"(pattern|patternProperties|format|uniqueItems|\$ref)"/;
const MAX_QUICK_LENGTH = 2048;

/** By a schema's text, since a stored capability is a new object each time it is read. */
const reports = new BoundedCache<Report>(2 * 1024 * 1024);

function reportFor(schema: object, text = JSON.stringify(schema)): Report {
  let report = reports.get(text);
  if (report === undefined)
    reports.set(text, (report = compileReport(schema, 'first')), Math.max(text.length, MIN_SCHEMA_SIZE));
  return report;
}

let caller: { readonly script: Script; readonly realm: Realm } | undefined;

/** Node's timer for a script has an event loop of its own, and aborts the process if that cannot be opened. */
const TIMER_DESCRIPTORS = 8;

function hasDescriptors(count: number): boolean {
  const opened: number[] = [];
  try {
    while (opened.length < count) opened.push(openSync(devNull, 'r'));
    return true;
  } catch {
    return false;
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

/** Only `node:vm` can stop a regular expression that is running. Returns nothing if the time ran out. */
function within<Result>(ms: number, work: () => Result): Result | undefined {
  if (!hasDescriptors(TIMER_DESCRIPTORS)) return work();
  const vm = process.getBuiltinModule('node:vm');
  const { script, realm } = (caller ??= { script: new vm.Script('work()'), realm: vm.createContext() });
  realm.work = work;
  try {
    return script.runInContext(realm, { timeout: Math.ceil(ms) });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  } finally {
    realm.work = undefined;
  }
}

/** The processor time that the checks of one call share. Time that a busy machine gave to others does not count. */
export class CheckBudget {
  #leftMs = MAX_CHECK_MS;
  #refused = false;

  check(report: Report, value: unknown): Issue[] {
    while (this.#leftMs > 0) {
      const [started, before] = [performance.now(), process.cpuUsage()];
      const issues = within(this.#leftMs, () => report(value));
      const { user, system } = process.cpuUsage(before);
      this.#leftMs -= Math.min(performance.now() - started, (user + system) / 1000);
      if (issues) return issues;
    }
    // The call is refused already, and the values after the slow one are not at fault.
    if (this.#refused) return [];
    this.#refused = true;
    return [
      {
        path: '',
        message: `could not be checked against its schema within ${MAX_CHECK_MS} ms (look for a pattern that backtracks, such as (a+)+)`,
      },
    ];
  }
}

/** Throws if the schema itself is at fault. */
export function issuesAgainst(schema: object, value: unknown, budget = new CheckBudget()): Issue[] {
  const text = JSON.stringify(schema);
  const isQuick = text.length < MAX_QUICK_LENGTH && !SLOW_KEYWORDS.test(text);
  return isQuick ? reportFor(schema, text)(value) : budget.check(reportFor(schema, text), value);
}

export function schemaFault(schema: object | undefined): string | undefined {
  try {
    if (schema) reportFor(schema);
    return undefined;
  } catch (error) {
    return `is not a usable JSON Schema (${(error as Error).message})`;
  }
}

/** Compiles many schemas with turns of the event loop between them, so that checking them afterwards is quick. */
export async function compileAhead(schemas: readonly (object | undefined)[]): Promise<void> {
  for (const schema of schemas) {
    schemaFault(schema);
    await new Promise((turned) => setImmediate(turned));
  }
}

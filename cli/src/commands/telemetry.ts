import { once } from 'node:events';
import { createWriteStream, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import { harmless, usage } from '#contract-tools';
import { otlpDocuments } from '#features/telemetry/otlp';
import { runScenario, scenarioIds } from '#features/telemetry/scenarios';
import { type JsonObject, type Page, stringifyJson, type TelemetryRecord } from '#protocol';
import type { Invocation } from '../invocation.ts';
import type { Target } from '../target.ts';

/** Every page of `telemetry/export`, as JSON lines. */
export async function exportAll(
  target: Target,
  params: JsonObject,
  options: JsonObject,
  { output }: Invocation,
): Promise<void> {
  const { format, output: path } = options as { format: string; output?: string };
  const pageAt = (cursor: unknown): Promise<Page<TelemetryRecord>> =>
    target.call('telemetry/export', { limit: 1000, ...params, cursor }) as Promise<Page<TelemetryRecord>>;
  // Before the file is opened, so that a refusal leaves an earlier export as it was.
  const first = await pageAt(params.cursor);
  let records = 0;
  async function* all(): AsyncGenerator<TelemetryRecord, void> {
    for (let page = first; ; page = await pageAt(page.nextCursor)) {
      records += page.items.length;
      yield* page.items;
      if (page.nextCursor === null) return;
    }
  }
  const values = format === 'otlp' ? otlpDocuments(all()) : all();

  if (path === undefined && output.json) {
    const items: unknown[] = [];
    for await (const value of values) items.push(value);
    return output.result({ items, nextCursor: null }, [], () => '');
  }
  if (path === undefined) {
    for await (const value of values) await output.print(stringifyJson(value));
    return;
  }
  if (resolve(path) === target.path) throw usage('--output names the database.', 'Give another path.');
  try {
    mkdirSync(dirname(path), { recursive: true });
    const file = createWriteStream(path);
    await once(file, 'open');
    await pipeline(async function* () {
      for await (const value of values) yield `${stringifyJson(value)}\n`;
    }, file);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    throw syscall
      ? usage(`Cannot write ${path} (${code}).`, 'Point --output at a place that you may write to.')
      : error;
  }
  await output.result(
    { path: resolve(path), format, records },
    [],
    () => `Wrote ${records} records to ${harmless(path)}.`,
  );
}

async function runInMemory(id: string): ReturnType<typeof runScenario> {
  const runtime = await Runtime.open(':memory:', { config: false, clock: () => new Date(0) });
  await runtime.call('runtime/initialize');
  return runScenario(id, runtime.call).finally(() => runtime.close());
}

export async function evaluate(scenario: string, invocation: Invocation): Promise<void> {
  if (scenario !== 'all' && !scenarioIds.includes(scenario))
    throw usage(`There is no scenario "${scenario}".`, `Give all, or one of: ${scenarioIds.join(', ')}.`);
  const scenarios = await Promise.all((scenario === 'all' ? scenarioIds : [scenario]).map(runInMemory));
  const failed = scenarios.filter(({ passed }) => !passed).length;
  const paint = invocation.output.painter();
  const lines = scenarios.flatMap(({ id, description, passed, checks }) => [
    `${passed ? paint('green', 'pass') : paint('red', 'FAIL')}  ${id.padEnd(18)}${description}`,
    ...checks.filter((check) => !check.passed).map(({ name }) => `      expected: ${name}`),
  ]);
  const summary = { passed: scenarios.length - failed, failed };
  await invocation.output.result(
    { scenarios, ...summary },
    [],
    () => `${lines.join('\n')}\n${summary.passed} passed, ${failed} failed.`,
  );
  invocation.exitCode = Number(failed > 0);
}

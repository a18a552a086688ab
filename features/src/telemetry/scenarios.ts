/** `holon telemetry eval`: small known histories, and what their export and analysis have to show. */
import { isDeepStrictEqual } from 'node:util';
import type { Analysis, Caller, HolonMethods, JsonObject, NewSessionEvent, TelemetryRecord } from '#protocol';

/** Planted in every text that a scenario stores. */
const SECRET = 'text that must stay private';
const place = { goalId: 'goal', turnId: 'turn' };

interface Scenario {
  readonly description: string;
  readonly seed: (call: Caller<HolonMethods>['call']) => Promise<unknown>;
  readonly ends: 'completed' | 'failed' | 'interrupted';
  /** Each is part of some exported record. */
  readonly records: readonly Partial<TelemetryRecord>[];
  readonly metrics: Readonly<Record<string, number | Analysis['metrics'][string]['state']>>;
  readonly proposals?: number;
}

function calls(...outcomes: string[]): Scenario['seed'] {
  const events = outcomes.flatMap((outcome, n): NewSessionEvent[] => [
    {
      kind: 'tool-call',
      turnId: 'turn',
      payload: { callId: `${n}`, name: 'shell', input: { command: SECRET } },
    },
    { kind: 'tool-result', turnId: 'turn', payload: { callId: `${n}`, outcome, output: SECRET } },
  ]);
  return (call) => call('session-event/append', { goalId: 'goal', events });
}

const SCENARIOS: Readonly<Record<string, Scenario>> = {
  'completed-turn': {
    description: 'A turn with a tool call and a model call.',
    seed: (call) =>
      Promise.all([
        calls('ok')(call),
        call('model-routing/record', { ...place, servedModel: 'large', usage: { input: 120, output: 8 } }),
      ]),
    ends: 'completed',
    records: [
      { kind: 'tool-result', outcome: 'ok', redacted: { output: SECRET.length } },
      { type: 'routing', servedModel: 'large' },
    ],
    metrics: { prompts: 1, toolCalls: 1, toolFailures: 0, inputTokens: 120, measurementCoverage: 1 },
  },
  'failing-tools': {
    description: 'Enough failures to earn a proposal.',
    seed: calls(...Array.from({ length: 20 }, (_, n) => (n < 10 ? 'error' : 'ok'))),
    ends: 'failed',
    records: [{ kind: 'tool-result', outcome: 'error' }],
    metrics: { toolFailures: 10, toolSuccessRate: 0.5 },
    proposals: 1,
  },
  'small-sample': {
    description: 'Every call fails, and there are too few to propose anything.',
    seed: calls('error', 'error'),
    ends: 'failed',
    records: [{ kind: 'tool-call', tool: 'shell' }],
    metrics: { toolSuccessRate: 0 },
  },
  'refused-call': {
    description: 'A person’s no is friction, and no failure.',
    seed: calls('rejected', 'cancelled'),
    ends: 'interrupted',
    records: [{ outcome: 'rejected' }, { outcome: 'cancelled' }],
    metrics: { toolFailures: 0, toolSuccessRate: 'unavailable', clarificationRate: 1 },
  },
  'routing-fallback': {
    description: 'Another model answers than was asked for.',
    seed: (call) =>
      call('model-routing/record', {
        ...place,
        requestedModel: 'large',
        servedModel: 'small',
        fallbackReason: SECRET,
      }),
    ends: 'completed',
    records: [{ type: 'routing', fallback: true, redacted: { fallbackReason: SECRET.length } }],
    metrics: { routingFallbackRate: 1 },
  },
  'failed-lane': {
    description: 'A sub-agent fails, and its turn does not.',
    seed: (call) =>
      Promise.all([
        call('child-lane/create', { ...place, id: 'lane', label: SECRET }),
        call('child-lane/set-status', { id: 'lane', status: 'failed' }),
      ]),
    ends: 'completed',
    records: [{ type: 'lane', status: 'failed', turnId: 'turn' }],
    metrics: { childLanes: 1, childLaneFailureRate: 1 },
  },
  'kept-artifact': {
    description: 'An artifact and a validation leave only their sizes.',
    seed: (call) =>
      Promise.all([
        call('session-artifact/create', { ...place, kind: 'patch', name: SECRET, text: SECRET }),
        call('evidence/create', { goalId: 'goal', kind: 'validation', summary: SECRET }),
      ]),
    ends: 'completed',
    records: [{ type: 'artifact', kind: 'patch', redacted: { body: SECRET.length, name: SECRET.length } }],
    metrics: { validationEvidenceCoverage: 1 },
  },
  'nothing-measured': {
    description: 'What was not written down is not shown as zero.',
    seed: (call) => Promise.all([calls('unknown')(call), call('model-routing/record', place)]),
    ends: 'completed',
    records: [{ outcome: 'unknown' }],
    metrics: {
      toolFailures: 'not-recorded',
      inputTokens: 'not-recorded',
      routingFallbackRate: 'not-recorded',
    },
  },
};

export const scenarioIds: readonly string[] = Object.keys(SCENARIOS);

export interface ScenarioResult {
  readonly id: string;
  readonly description: string;
  readonly passed: boolean;
  readonly checks: readonly { readonly name: string; readonly passed: boolean }[];
}

/** `call` reaches an empty database. */
export async function runScenario(id: string, call: Caller<HolonMethods>['call']): Promise<ScenarioResult> {
  const { description, seed, ends, records, metrics, proposals = 0 } = SCENARIOS[id] as Scenario;

  await call('goal/create', { id: 'goal', title: SECRET });
  await call('turn/start', { id: 'turn', goalId: 'goal', input: SECRET });
  await seed(call);
  await call('turn/set-status', { id: 'turn', status: ends, output: SECRET });
  const { items } = await call('telemetry/export', { goalId: 'goal', limit: 1000 });
  const analysis = await call('telemetry/analyze', { goalId: 'goal' });

  const turn = { type: 'turn', status: ends, redacted: { input: SECRET.length, output: SECRET.length } };
  const isIn = (part: JsonObject): boolean =>
    items.some((item) => isDeepStrictEqual({ ...item, ...part }, item));
  const checks = [
    ...[turn, ...records].map((part) => ({ name: `exports ${JSON.stringify(part)}`, passed: isIn(part) })),
    ...Object.entries(metrics).map(([key, wanted]) => {
      const metric = analysis.metrics[key];
      return { name: `${key} is ${wanted}`, passed: (metric?.value ?? metric?.state) === wanted };
    }),
    { name: `proposals: ${proposals}`, passed: analysis.proposals.length === proposals },
    { name: 'no text shows', passed: !JSON.stringify([items, analysis]).includes(SECRET) },
  ];
  return { id, description, passed: checks.every(({ passed }) => passed), checks };
}

/** What the CLI imports as `#runtime-core`. Users cannot reach it, so it is free to change. */
export { loadConfiguration } from './config/load-configuration.ts';
export { otlpDocuments } from './telemetry/otlp.ts';
export { runScenario, scenarioIds } from './telemetry/scenarios.ts';

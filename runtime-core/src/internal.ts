/** What the CLI and the host import as `#runtime-core`. Users cannot reach it, so it is free to change. */
export { loadConfiguration } from './config/load-configuration.ts';
export { otlpDocuments } from './telemetry/otlp.ts';
export { runScenario, scenarioIds } from './telemetry/scenarios.ts';
export { engineOf } from './engine.ts';
export { Secrets } from './execution/secrets.ts';
export { publishHostUrl, runScheduler } from './scheduler/index.ts';
export { Conversation, type TurnResult } from './agent/conversation.ts';
export type { Shown, ToolCall } from './agent/recorder.ts';
export { blocked } from './capabilities/capability.ts';
export { idleRules } from './execution/idle-rules.ts';
export { untilStored } from './until-stored.ts';

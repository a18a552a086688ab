import type { Feature } from '#engine';
import { agentsFeature } from '#features/agents/index';
import { approvalsFeature } from '#features/approvals/index';
import { capabilitiesFeature } from '#features/capabilities/index';
import { plansFeature } from '#features/plans/index';
import { rustToolsFeature } from '#features/rust-tools/index';
import { sessionsFeature } from '#features/sessions/index';
import { skillsFeature } from '#features/skills/index';
import { statusFeature } from '#features/status/index';
import { targetsFeature } from '#features/targets/index';
import { telemetryFeature } from '#features/telemetry/index';
import { workflowsFeature } from '#features/workflows/index';

/** Where two features offer a capability of one key, the earlier one's is found. */
export const features: readonly Feature[] = [
  statusFeature,
  sessionsFeature,
  plansFeature,
  workflowsFeature,
  approvalsFeature,
  capabilitiesFeature,
  rustToolsFeature,
  skillsFeature,
  agentsFeature,
  targetsFeature,
  telemetryFeature,
];

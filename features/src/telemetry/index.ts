/** Exports and analyses of sessions, and the harness profiles that those propose. */
import type { Feature, FeatureHandlers } from '#engine';
import type { TelemetryMethods } from '#protocol';
import { analyze } from '../telemetry/analyze.ts';
import { exportPage } from '../telemetry/export.ts';
import { harnessProfileHandlers } from './harness-profile.ts';

const telemetryHandlers: FeatureHandlers<TelemetryMethods> = {
  'telemetry/export': exportPage,
  'telemetry/analyze': { execute: analyze },
};

export const telemetryFeature = { handlers: [telemetryHandlers, harnessProfileHandlers] } satisfies Feature;

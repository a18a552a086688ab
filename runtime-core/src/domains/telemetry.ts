import type { TelemetryMethods } from '#protocol';
import { type DomainHandlers, detachedRead } from '../context.ts';
import { analyze } from '../telemetry/analyze.ts';
import { exportPage } from '../telemetry/export.ts';

export const telemetryHandlers: DomainHandlers<TelemetryMethods> = {
  'telemetry/export': exportPage,
  'telemetry/analyze': detachedRead(analyze),
};

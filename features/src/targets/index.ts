/** The programs and workspaces that steps act on, and the bridges to them. */
import type { Feature } from '#engine';
import { bridgeHandlers } from './bridge.ts';
import { observationHandlers } from './observation.ts';
import { targetHandlers } from './target.ts';

export const targetsFeature = {
  handlers: [targetHandlers, bridgeHandlers, observationHandlers],
} satisfies Feature;

export { targetReasons } from './bridge.ts';

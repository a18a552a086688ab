/** Tools written in Rust: proposed, built, tested, and then run as capabilities. */
import type { Feature } from '#engine';
import { rustCodeTools } from '#store';
import { toolCapability } from './frozen-tool.ts';
import { rustCodeToolHandlers } from './rust-code-tool.ts';

export const rustToolsFeature = {
  handlers: [rustCodeToolHandlers],
  capabilitySource: {
    async find(context, key) {
      const tool =
        key.startsWith('rust/') &&
        (await rustCodeTools.newest(context, { capability: key, status: 'tested' }));
      return tool ? toolCapability(tool) : undefined;
    },
    keys: async (context) =>
      (await rustCodeTools.pick(context, { status: 'tested' }, ['capability'])).map(
        ({ capability }) => capability,
      ),
  },
} satisfies Feature;

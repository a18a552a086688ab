import { Ajv } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import type { Plugin } from 'esbuild';
import { ajvOptions, closed, holonProtocol } from '#protocol';

/**
 * Replaces `compile-schema.ts` in the bundle with Ajv's output for every method's params, so that a
 * valid call never loads Ajv. Validators are found by their schema's text, and so cannot be the wrong
 * ones. Any other schema, and the wording of a refusal, still go to the real module, in its own file.
 */
export const precompiledValidators: Plugin = {
  name: 'precompiled-validators',
  setup(build) {
    build.onResolve({ filter: /^\.\/compile-schema\.ts$/ }, () => ({
      path: 'validators',
      namespace: 'precompiled',
    }));
    build.onLoad({ filter: /./, namespace: 'precompiled' }, () => ({ contents: source(), resolveDir: '.' }));
  },
};

function source(): string {
  const schemas = new Set(
    [...holonProtocol.methods.values()].map((row) => JSON.stringify(closed(row.params))),
  );
  const entries = [...schemas].map((text) => {
    const ajv = new Ajv({ ...ajvOptions, code: { source: true } });
    const code = standalone.default(ajv, ajv.compile(JSON.parse(text)));
    return `[${JSON.stringify(text)}, (module) => { ${code.replace('"use strict";', '')}; return module.exports; }]`;
  });
  return `
    import { createRequire } from 'node:module';
    const checks = new Map([${entries.join(',\n')}]);
    const real = () => createRequire(import.meta.url)('./compile-schema.cjs');
    export const compileCheck = (schema) => checks.get(JSON.stringify(schema))?.({}) ?? real().compileCheck(schema);
    export const compileReport = (schema, faults) => real().compileReport(schema, faults);
  `;
}

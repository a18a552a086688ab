import { resolve } from 'node:path';
import { Ajv } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import type { Plugin } from 'esbuild';
import { ajvOptions, closed, holonProtocol } from '#protocol';

const REAL = resolve('protocol/src/compile-schema.ts');

/**
 * Replaces `compile-schema.ts` in the bundle with Ajv's output for every method's params, so that a
 * valid call never loads Ajv. Validators are found by their schema's text, and so cannot be the wrong
 * ones. Any other schema, and the wording of a refusal, still go to the real module.
 */
export const precompiledValidators: Plugin = {
  name: 'precompiled-validators',
  setup(build) {
    build.onResolve({ filter: /^\.\/compile-schema\.ts$/ }, () => ({ path: 'validators', namespace: 'precompiled' }));
    build.onLoad({ filter: /./, namespace: 'precompiled' }, () => ({ contents: source(), resolveDir: '.' }));
  },
};

function source(): string {
  const schemas = new Set([...holonProtocol.methods.values()].map((row) => JSON.stringify(closed(row.params))));
  const entries = [...schemas].map((text) => {
    const ajv = new Ajv({ ...ajvOptions, code: { source: true } });
    const code = standalone.default(ajv, ajv.compile(JSON.parse(text)));
    return `[${JSON.stringify(text)}, (module) => { ${code.replace('"use strict";', '')}; return module.exports; }]`;
  });
  return `
    const checks = new Map([${entries.join(',\n')}]);
    const real = () => require(${JSON.stringify(REAL)});
    export const compileCheck = (schema) => checks.get(JSON.stringify(schema))?.({}) ?? real().compileCheck(schema);
    export const compileReport = (schema) => real().compileReport(schema);
  `;
}

/** Importing what Claude Code and Codex have recorded. It has no methods: `Runtime.importHistory` loads `import-history.ts`. */
export { count, list, name, object, text } from './loose.ts';
export { parseObject } from './parse-line.ts';

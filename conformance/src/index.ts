/** The public face of `holon-runtime/conformance`. Whatever is exported here is kept in every release. */
export { junitReport } from './junit-report.ts';
export {
  type CaseResult,
  type ConformanceCase,
  type ConformanceOptions,
  conformanceCases,
  type Report,
  runConformance,
} from './run-conformance.ts';

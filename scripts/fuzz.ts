/** `npm run fuzz -- [--seconds N] [--seed N]`: the framers and the envelope parser, on new inputs each time. */
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { twoWayProperties, wireProperties } from '#testing';

const { values } = parseArgs({
  options: { seconds: { type: 'string', default: '60' }, seed: { type: 'string' } },
});
const seed = Number(values.seed ?? Date.now() % 2 ** 31);
const properties = Object.entries({ ...wireProperties, ...twoWayProperties });
const interruptAfterTimeLimit = (Number(values.seconds) * 1000) / properties.length;

console.log(`Seed ${seed}`);
for (const [name, property] of properties) {
  const outcome = await fc.check(property, { seed, numRuns: 2 ** 31, interruptAfterTimeLimit });
  console.log(`${outcome.failed ? 'FAIL' : 'ok'}  ${outcome.numRuns} inputs: ${name}`);
  if (!outcome.failed) continue;
  console.log(fc.defaultReportMessage(outcome), outcome.errorInstance);
  process.exitCode = 1;
}

/** One measurement of the history benchmark, in a process of its own. It prints its milliseconds and peak megabytes. */
import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Runtime } from 'holon-runtime/runtime-core';

const [task, db = '', subject] = process.argv.slice(2);

/** The fastest plain way: split the bytes, decode, parse. */
async function onlyParse(folder: string): Promise<void> {
  for (const name of readdirSync(folder)) {
    let rest: Buffer = Buffer.alloc(0);
    for await (const chunk of createReadStream(join(folder, name), { highWaterMark: 256 * 1024 })) {
      const bytes = Buffer.concat([rest, chunk]);
      let at = 0;
      for (let end = bytes.indexOf(10); end !== -1; at = end + 1, end = bytes.indexOf(10, at))
        JSON.parse(bytes.toString('utf8', at, end));
      rest = bytes.subarray(at);
    }
  }
}

const runtime = await Runtime.open(db);
await runtime.call('runtime/initialize');
const started = performance.now();
if (task === 'parse') await onlyParse(subject as string);
else if (task === 'import') await runtime.importHistory([subject as string]);
else await runtime.call('telemetry/analyze', { groupBy: 'tool' });
await runtime.close();
console.log(
  JSON.stringify({ ms: performance.now() - started, megabytes: process.resourceUsage().maxRSS / 1024 }),
);

import { fileURLToPath } from 'node:url';
import { isContractError } from 'holon-runtime/rpc';
import { spawnClient } from 'holon-runtime/transport';
import { indexer } from './contract.ts';

const client = await spawnClient({
  contract: indexer,
  command: process.execPath,
  args: [...process.execArgv, fileURLToPath(import.meta.resolve('./daemon.ts'))],
  handlers: {
    'index/progress'({ files }) {
      console.log(`${files} indexed`); // 1 indexed
    },
    'ui/confirm': () => true,
  },
});

client.notify('file/changed', { uri: 'file:///notes.txt', text: 'Call the bank\nBuy tea' });

const hits = client.stream('search/run', { query: 'tea' });
for await (const { line, text } of hits) console.log(line, text); // 2 Buy tea
console.log((await hits.result).files); // 1

// The first call gives up its turn while it asks, so the second finds the index locked.
const first = client.call('index/clear', {}, { timeoutMs: 10_000 });
try {
  await client.call('index/clear');
} catch (error) {
  if (!isContractError(indexer, error) || error.kind !== 'index_locked') throw error;
  console.log(error.details.holder); // local
}
console.log((await first).cleared); // true
await client.close();

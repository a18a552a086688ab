import { createCli } from 'holon-runtime/contract-tools';
import { memoryClient } from 'holon-runtime/transport';
import { indexer } from './contract.ts';
import { createIndexer } from './dispatcher.ts';

const cli = createCli(indexer, {
  connect: (options) => memoryClient(createIndexer(), options),
  handlers: { 'ui/confirm': () => true },
});
process.exitCode = await cli(process.argv.slice(2));

import { serveStdio } from 'holon-runtime/transport';
import { createIndexer } from './dispatcher.ts';

await serveStdio(createIndexer());

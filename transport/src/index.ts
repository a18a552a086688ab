/** The public face of `holon-runtime/transport`. Whatever is exported here is kept in every release. */
export { HolonError } from '#protocol';
export type { Client } from './client/client.ts';
export { type ConnectOptions, connectClient } from './client/connect-client.ts';
export { JsonlMessageReader } from './client/jsonl-message-reader.ts';
export { JsonlMessageWriter } from './client/jsonl-message-writer.ts';
export { type MemoryOptions, memoryClient, serveMemory } from './client/memory-client.ts';
export { type SpawnOptions, spawnClient } from './client/spawn-client.ts';
export { runWorker, type WorkerOptions } from './client/worker.ts';
export { type StdioOptions, serveStdio } from './stdio.ts';
export { listenTcp, type TcpListener, type TcpOptions, type TcpSummary } from './tcp.ts';

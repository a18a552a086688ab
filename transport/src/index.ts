/** The public face of `holon-runtime/transport`. Whatever is exported here is kept in every release. */
export { HolonError } from '#protocol';
export type { Client, ContractClient } from '#protocol';
export type { Grant } from './authentication.ts';
export type { ConnectedPeer } from './holon/connections.ts';
export { listen, type Server } from './holon/listen.ts';
export type { ListenOptions } from './holon/listen-options.ts';
export { type ConnectOptions, connectClient } from './holon/connect-client.ts';
export { JsonlMessageReader } from './framing/jsonl-message-reader.ts';
export { JsonlMessageWriter } from './framing/jsonl-message-writer.ts';
export { type MemoryOptions, memoryClient, serveMemory } from './holon/memory-client.ts';
export { type SpawnOptions, spawnClient } from './holon/spawn-client.ts';
export { runWorker, type WorkerOptions } from './holon/worker.ts';
export { type StdioOptions, serveStdio } from './holon/stdio.ts';
export { listenTcp, type TcpListener, type TcpOptions, type TcpSummary } from './holon/tcp.ts';

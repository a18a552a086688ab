/** What the CLI and the host import as `#transport`: the server's side, without the client library's start-up cost. */
export { isLoopback, parseAddress } from './address.ts';
export type { Channel } from './channel.ts';
export { idText, type Message, NO_ID, readEnvelope } from './envelope.ts';
export { headers } from './framing/headers.ts';
export { jsonl } from './framing/jsonl.ts';
export { addCounters, zeroCounters } from './holon/counters.ts';
export { HolonConnection, type HolonConnectionOptions } from './holon/holon-connection.ts';
export { serveStdio } from './holon/stdio.ts';
export { AUTH_TIMEOUT_MS, LINGER_MS, listen, listenTcp, socketOptions, stranger } from './holon/tcp.ts';
export { Outbox, type Owed } from './outbox.ts';
export { errorReply } from './reply.ts';
export { onShutdown } from './shutdown.ts';
export { StreamChannel } from './stream-channel.ts';
export { BearerToken } from './token.ts';
export { WebSocketChannel } from './websocket-channel.ts';

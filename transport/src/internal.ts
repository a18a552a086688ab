/** What the CLI and the host import as `#transport`: the server's side, without the client library's start-up cost. */
export { isLoopback, parseAddress } from './address.ts';
export { Connection, type ConnectionOptions } from './connection.ts';
export { addCounters, zeroCounters } from './counters.ts';
export { headers } from './framing/headers.ts';
export { jsonl } from './framing/jsonl.ts';
export { onShutdown } from './shutdown.ts';
export { serveStdio } from './stdio.ts';
export { AUTH_TIMEOUT_MS, KEEP_ALIVE_MS, LINGER_MS, listen, listenTcp, stranger } from './tcp.ts';
export { BearerToken } from './token.ts';
export { idText, type Message, NO_ID, readEnvelope } from './envelope.ts';
export { Inbox } from './inbox.ts';
export { Outbox, type Owed } from './outbox.ts';
export { errorReply } from './reply.ts';

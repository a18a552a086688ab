/** What the CLI imports as `#transport`: the server's side, without the client library's start-up cost. */
export { headers } from './framing/headers.ts';
export { onShutdown } from './shutdown.ts';
export { serveStdio } from './stdio.ts';
export { listenTcp } from './tcp.ts';

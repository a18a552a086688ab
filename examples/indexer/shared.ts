import { randomUUID } from 'node:crypto';
import { connectClient, type Grant, listen } from 'holon-runtime/transport';
import { indexer } from './contract.ts';
import { createIndexer } from './dispatcher.ts';

const [editorToken, viewerToken] = [randomUUID(), randomUUID()];
const users = new Map<string, Grant>([
  [editorToken, { identity: 'editor', access: 'full' }],
  [viewerToken, { identity: 'viewer', access: 'read-only' }],
]);
const server = await listen(createIndexer(), {
  urls: ['tcp://127.0.0.1:0', 'ws://127.0.0.1:0'],
  authenticate: (token) => users.get(token),
});
const [tcp, ws] = server.urls;

const editor = await connectClient({
  contract: indexer,
  url: tcp,
  token: editorToken,
  handlers: { 'ui/confirm': () => false },
});
editor.notify('file/changed', { uri: 'file:///notes.txt', text: 'Buy tea' });
console.log((await editor.call('index/clear')).cleared); // false

const viewer = await connectClient({ contract: indexer, url: ws, token: viewerToken });
for await (const { text } of viewer.stream('search/run', { query: 'tea' })) console.log(text); // Buy tea
console.log(await viewer.call('index/clear').catch((error) => error.kind)); // remote_forbidden

// Outside a handler, the server reaches its clients through `peers`.
for (const peer of server.peers) peer.notify('index/progress', { files: 1 });
await server.close();

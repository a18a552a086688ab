/** A client with nothing of Holon in it but the line framing. */
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { JsonlMessageReader, JsonlMessageWriter } from 'holon-runtime/transport';
import { createMessageConnection } from 'vscode-jsonrpc/node';

const daemon = fileURLToPath(import.meta.resolve('./daemon.ts'));
const child = spawn(process.execPath, [...process.execArgv, daemon], { stdio: ['pipe', 'pipe', 'inherit'] });
const connection = createMessageConnection(
  new JsonlMessageReader(child.stdout),
  new JsonlMessageWriter(child.stdin),
);

const hits: { text: string }[] = [];
connection.onNotification('$/stream', ({ items }) => void hits.push(...items));
connection.onRequest('ui/confirm', ({ text }) => text === 'Forget 1 files?');
connection.listen();

await connection.sendRequest('runtime/initialize', {});
await connection.sendNotification('file/changed', { uri: 'file:///notes.txt', text: 'Buy tea\nBrew tea' });
await connection.sendRequest('search/run', { query: 'tea' });
console.log(hits.map(({ text }) => text).join(', ')); // Buy tea, Brew tea
console.log(await connection.sendRequest('index/clear', {})); // { cleared: true }
connection.dispose();
child.stdin.end();

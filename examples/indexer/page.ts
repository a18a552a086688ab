/// <reference lib="dom" />
import { connectWebSocket } from 'holon-runtime/rpc';
import { indexer } from './contract.ts';

function show(text: string): void {
  document.body.appendChild(document.createElement('p')).textContent = text;
}

const client = await connectWebSocket({
  contract: indexer,
  url: `ws://${location.host}/rpc`,
  token: location.hash.slice(1),
  handlers: {
    'index/progress': ({ files }) => show(`${files} indexed`),
    'ui/confirm': ({ text }) => confirm(text),
  },
});

client.notify('file/changed', { uri: 'file:///notes.txt', text: 'Buy tea\nBrew <b>tea</b>' });
for await (const { line, text } of client.stream('search/run', { query: 'tea' })) show(`${line}: ${text}`);
show((await client.call('index/clear')).cleared ? 'Cleared' : 'Kept');

/** Serves page.ts and the indexer on one port, until it is stopped. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { listen } from 'holon-runtime/transport';
import { createIndexer } from './dispatcher.ts';

const entryPoints = [fileURLToPath(import.meta.resolve('./page.ts'))];
const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, format: 'esm', write: false });

const http = createServer(({ url }, response) => {
  if (url === '/page.js') response.setHeader('content-type', 'text/javascript').end(outputFiles[0]?.contents);
  else
    response
      .setHeader('content-type', 'text/html')
      .end('<!doctype html><script type="module" src="/page.js"></script>');
});
await once(http.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;

const secret = randomUUID();
await listen(createIndexer(), {
  http: { server: http, path: '/rpc' },
  origins: [origin],
  authenticate: (token) => (token === secret ? { identity: 'page', access: 'full' } : undefined),
});
console.log(`Open ${origin}/#${secret}`);

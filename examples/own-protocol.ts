import { createDispatcher, HolonError, method, Type } from 'holon-runtime/protocol';
import { serveStdio, spawnClient } from 'holon-runtime/transport';

const methods = {
  'stock/take': method({
    summary: 'Take items out of stock.',
    effect: 'write',
    params: Type.Object({ sku: Type.String(), count: Type.Integer({ minimum: 1 }) }),
    result: Type.Object({ left: Type.Integer() }),
    errors: ['conflict'],
    example: { sku: 'tea', count: 2 },
  }),
};

if (process.argv[2] === 'serve') {
  const stock = new Map([['tea', 5]]);
  const dispatcher = createDispatcher({
    name: 'shop',
    version: '1.0.0',
    methods,
    handlers: {
      'stock/take'({ sku, count }) {
        const left = (stock.get(sku) ?? 0) - count;
        if (left < 0) throw new HolonError('conflict', `Not enough ${sku}.`, { fix: 'Take fewer.' });
        stock.set(sku, left);
        return { left };
      },
    },
  });
  await serveStdio(dispatcher);
} else {
  const args = [...process.execArgv, process.argv[1] ?? '', 'serve'];
  const shop = await spawnClient<typeof methods>({ command: process.execPath, args });
  console.log((await shop.call('stock/take', { sku: 'tea', count: 2 })).left); // 3
  console.log(await shop.call('stock/take', { sku: 'tea', count: 0 }).catch((error) => error.kind)); // invalid_params
  console.log((await shop.call('rpc.discover')).openrpc); // 1.3.2
  await shop.close();
}

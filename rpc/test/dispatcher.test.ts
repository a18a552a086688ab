import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HolonError, Type } from 'holon-runtime/protocol';
import { defineMethod, dispatcher, RpcError } from '#rpc';

const double = defineMethod({
  summary: 'Double a number.',
  effect: 'read',
  params: Type.Object({ n: Type.Integer() }),
  result: Type.Integer(),
  example: { n: 1 },
});

function serve(middlewareOf, handler = { handle: ({ n }) => 2 * n }) {
  const protocol = { name: 'sums', version: '1', methods: new Map([['double', double]]) };
  const open = dispatcher({ protocol, handlerOf: () => handler, middlewareOf });
  return (state = {}) => {
    const session = open(state);
    return async (method, params) => session.dispatch(method, params, {});
  };
}

test('middleware runs outermost first, and may change, repeat or answer a call', async () => {
  const seen = [];
  const noting = (name) => async (call, next) => {
    seen.push(`${name} ${call.params.n}`);
    return next();
  };
  const twice = async (call, next) => next({ ...call, params: { n: await next() } });
  const zero = (call, next) => (call.params.n === 0 ? 'nothing' : next());
  const call = serve(() => [noting('outer'), zero, twice, noting('inner')])();
  assert.equal(await call('double', { n: 3 }), 12);
  assert.equal(await call('double', { n: 0 }), 'nothing');
  assert.deepEqual(seen, ['outer 3', 'inner 3', 'inner 6', 'outer 0']);
});

test('a method’s middleware is chosen once, and each connection has its own state', async () => {
  let chosen = 0;
  const connect = serve(() => (chosen++, []), { handle: ({ n }, state) => (state.total += n) });
  const [a, b] = [connect({ total: 0 }), connect({ total: 100 })];
  const totals = [await a('double', { n: 1 }), await b('double', { n: 1 }), await a('double', { n: 1 })];
  assert.deepEqual([totals, chosen], [[1, 101, 2], 1]);
});

test('a refused call reaches no middleware, and its handler may add to the refusal', async () => {
  const explain = (params, { issues }) => new RpcError('invalid_params', `${params.n} at ${issues[0].path}`);
  const call = serve(() => [() => assert.fail('It ran.')], { handle() {}, explain })();
  await assert.rejects(call('double', { n: 'x' }), { message: 'x at /n', code: -32602 });
  await assert.rejects(call('triple', {}), { kind: 'method_not_found', code: -32601 });
});

test('to a program, every error of the library is a HolonError', async () => {
  class Own extends HolonError {}
  const general = await serve(() => [])()('double', {}).catch((error) => error);
  assert.deepEqual([general instanceof HolonError, general.name], [true, 'HolonError']);
  assert.deepEqual([general instanceof Own, new Own('busy', '') instanceof Own], [false, true]);
  assert.deepEqual(
    [new Error(), null, 'text'].map((other) => other instanceof HolonError),
    [false, false, false],
  );
  assert.equal(new HolonError('not_found', '').code, 2001);
});

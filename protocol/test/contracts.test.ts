import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createDispatcher, defineContract, errorKind, method, notification, Type } from 'holon-runtime/rpc';
import { largeContract, typeCheck } from '#testing';

const plain = {
  summary: 'A sample.',
  effect: 'read',
  params: Type.Object({}),
  result: Type.Null(),
  example: {},
};
const one = (changes) => ({ methods: { one: method({ ...plain, ...changes }) } });
const base = { name: 'sample', version: '1', ...one({}), handlers: { one: () => null } };
const withField = (schema, example = {}) =>
  one({ params: Type.Object({ a: Type.Optional(schema) }), example });

const mistakes = {
  'no handler': [{ handlers: {} }, /"one" has no handler. Add one/],
  'a bare object for a method': [{ methods: { one: plain } }, /"one" is not a definition. Wrap it in method/],
  'a misspelt effect': [one({ effect: 'reed' }), /"one" needs an effect: one of read, write, execute/],
  'params that are no object': [one({ params: Type.String() }), /"one" needs params that are a Type.Object/],
  'no result': [one({ result: undefined }), /"one" needs a result schema. Use Type.Null/],
  'an example that does not fit': [
    withField(Type.Integer(), { a: 'x' }),
    /"one" has an example that is refused. Correct it.*\/a/,
  ],
  'an unknown format': [
    withField(Type.String({ format: 'colour' })),
    /"one" has a schema that cannot be used.*colour/,
  ],
  'a broken pattern': [withField(Type.String({ pattern: '(' })), /"one" has a schema that cannot be used/],
  'an unknown error kind': [one({ errors: ['lokced'] }), /"one" lists the error kind "lokced". Add that/],
  'an unknown scope': [one({ remoteScope: 'all' }), /"one" is in the scope "all". Add that/],
  'a write in a remote scope of Holon’s': [
    one({ effect: 'write', remoteScope: 'observe' }),
    /"one" .* takes only reads. Declare/,
  ],
  'a write before the handshake': [
    one({ effect: 'write', beforeInitialize: 'local' }),
    /"one" has the effect write, so it cannot/,
  ],
  'a name of the library’s': [
    { methods: { 'rpc.discover': method(plain) } },
    /"rpc.discover" is a name that the library uses/,
  ],
  'a handshake that is no method': [
    { handshake: { method: 'start' } },
    /handshake "start" is not a plain method/,
  ],
  'a handshake that is a notification': [
    { methods: { one: notification(plain) }, handshake: { method: 'one' } },
    /handshake "one"/,
  ],
  'a client method that streams': [
    { clientMethods: one({ yields: Type.Null() }).methods },
    /"one" cannot have these yields/,
  ],
  'two kinds with one code': [
    { errors: { a: errorKind({ code: 5 }), b: errorKind({ code: 5 }) } },
    /"b" has the code of "a". Choose/,
  ],
  'a generator for a plain method': [
    {
      handlers: {
        *one() {
          yield 1;
        },
      },
    },
    /"one" has a generator as its handler/,
  ],
  'a handshake that executes': [
    { ...one({ effect: 'execute' }), handshake: { method: 'one' } },
    /handshake cannot have the effect execute/,
  ],
  'a built-in kind': [{ errors: { busy: errorKind({ code: 5 }) } }, /"busy" is built in/],
  'middleware that is no list': [{ use: () => {} }, /use must be a list of functions/],
};

for (const mistake of Object.keys(mistakes))
  test(`a contract with ${mistake} is refused at start-up`, () => {
    const [changes, message] = mistakes[mistake];
    assert.throws(() => createDispatcher({ ...base, ...changes }), { name: 'TypeError', message });
  });

test('every mistake of a contract is named at once', () => {
  const methods = { a: method({ ...plain, effect: 'x' }), b: method({ ...plain, errors: ['y'] }) };
  assert.throws(() => defineContract({ ...base, methods }), /"sample" has mistakes:\n- "a" .*\n- "b" /);
});

test('a wrong method, param, item, client handler or error detail does not compile', async () => {
  const { code, stdout } = await typeCheck(readFileSync('protocol/test/contract-types.ts', 'utf8'));
  assert.equal(code, 0, stdout);
});

test('the compiler’s work grows in step with a contract, up to 300 methods', async () => {
  const work = [];
  for (const size of [0, 100, 300]) {
    const { code, stdout } = await typeCheck(largeContract(size));
    assert.equal(code, 0, stdout);
    work.push(Number(/Instantiations: +(\d+)/.exec(stdout)[1]));
  }
  const [each100, each300] = [(work[1] - work[0]) / 100, (work[2] - work[0]) / 300];
  assert(
    each300 < 1.2 * each100 && each300 < 5000,
    `${each100}, then ${each300} instantiations for each method`,
  );
});

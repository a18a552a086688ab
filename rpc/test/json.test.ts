import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { copyParams, holonProtocol, parseJson, settleJson, validateParams } from '#protocol';
import { anyJson, SEED } from '#testing';

const read = (text) => settleJson(parseJson(text).value);

test('agrees with JSON.parse on whatever JSON.stringify writes', () => {
  fc.assert(
    fc.property(anyJson, fc.nat(2), (value, indent) => {
      const text = JSON.stringify(value, null, indent);
      assert.deepEqual(read(text), JSON.parse(text));
    }),
    { seed: SEED, numRuns: 1000 },
  );
});

test('an integer of any size keeps its digits', () => {
  fc.assert(
    fc.property(fc.bigInt(-(10n ** 25n), 10n ** 25n), fc.nat(24), (large, drop) => {
      const integer = large / 10n ** BigInt(drop);
      assert.equal(String(read(`{"a":["\\\\",${integer}]}`).a[1]), String(integer));
      assert.equal(String(settleJson(copyParams({ integer })).integer), String(integer));
    }),
    { seed: SEED, numRuns: 1000 },
  );
});

test('a number beyond the range of a double is kept as its text, and digits in strings are left alone', () => {
  assert.deepEqual(read('[1e999,"12345678901234567890",1.50,-0]'), [
    '1e999',
    '12345678901234567890',
    1.5,
    -0,
  ]);
});

test('keeping a number as text makes no bad JSON good', () => {
  for (const text of [
    '{12345678901234567890:1}',
    '[012345678901234567890]',
    '[-]',
    '[1e]',
    '[12345678901234567890.]',
  ]) {
    assert.throws(() => parseJson(text), SyntaxError, text);
  }
});

test('params that JSON cannot carry are refused by path, not altered', () => {
  for (const value of [Number.NaN, () => {}, new Map([['a', 1]])]) {
    assert.throws(
      () => copyParams({ metadata: { list: [value] } }),
      (error) => error.kind === 'invalid_params' && error.issues[0].path === '/metadata/list/0',
    );
  }
  const cycle = {};
  cycle.self = cycle;
  assert.throws(() => copyParams(cycle), { kind: 'invalid_request' });
  assert.deepEqual(copyParams({ at: new Date(0), gone: undefined }), { at: '1970-01-01T00:00:00.000Z' });
});

test('a refusal lists the faults of small params, and only the first of huge ones', () => {
  const name = 'session-event/append';
  const issuesOf = (count) => {
    try {
      return validateParams(name, holonProtocol.methods.get(name), {
        goalId: 'g',
        events: Array(count).fill(1),
      });
    } catch (error) {
      return error.issues;
    }
  };
  assert.deepEqual(
    [3, 500, 500_000].map((count) => issuesOf(count).length),
    [3, 20, 1],
  );
});

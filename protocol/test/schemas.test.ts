import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { holonProtocol, method, openRpcDocument, Type } from 'holon-runtime/protocol';
import {
  changesState,
  copyParams,
  fieldsOf,
  nullMeansOmitted,
  publishedParams,
  schemaFiles,
  validateParams,
  withoutNull,
} from '#protocol';

const require = createRequire(import.meta.url);

test('every published schema is strict draft-07', () => {
  for (const [name, text] of schemaFiles(holonProtocol)) {
    if (name !== 'openrpc.json')
      assert.doesNotThrow(
        () => new Ajv({ strict: true, strictRequired: false }).compile(JSON.parse(text)),
        name,
      );
  }
});

test('the OpenRPC document fits the OpenRPC meta-schema', () => {
  const { $schema: _a, ...meta } = require('@open-rpc/meta-schema').openrpcDocument;
  const { $schema: _b, ...jsonSchema } = require('@json-schema-tools/meta-schema').jsonSchema;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  ajv.addSchema(jsonSchema, 'https://meta.json-schema.tools');
  const validate = ajv.compile(meta);
  assert(validate(openRpcDocument(holonProtocol)), ajv.errorsText(validate.errors));
  assert(!validate({ ...openRpcDocument(holonProtocol), methods: [{ name: 'no/params' }] }));
});

test('every example is valid, and so is it with null for each optional field that it leaves out', () => {
  for (const [name, definition] of holonProtocol.methods) {
    const nulls = Object.fromEntries(
      Object.keys(fieldsOf(definition.params))
        .filter((field) => nullMeansOmitted(definition.params, field))
        .map((field) => [field, null]),
    );
    for (const params of [definition.example, { ...nulls, ...definition.example }]) {
      assert(new Ajv().validate(publishedParams(definition), params), name);
      assert.deepEqual(validateParams(name, definition, copyParams(params)), definition.example);
    }
  }
});

test('every definition follows the conventions', () => {
  for (const [name, definition] of holonProtocol.methods) {
    assert.match(name, /^([a-z-]+\/[a-z-]+|rpc\.discover)$/);
    assert.equal('operationId' in fieldsOf(definition.params), changesState(definition), name);
    for (const [field, schema] of Object.entries(fieldsOf(definition.params)))
      assert(schema.description ?? withoutNull(schema).description, `${name} ${field}`);
  }
});

test('a method that changes state cannot be opened to remote or uninitialized callers', () => {
  const definition = { summary: 'Write.', params: Type.Object({}), result: Type.Null(), example: {} };
  assert.throws(
    () => method({ ...definition, effect: 'write', remoteScope: 'remote-read-continuity' }),
    TypeError,
  );
  assert.throws(() => method({ ...definition, effect: 'execute', beforeInitialize: 'local' }), TypeError);
});

test('the protocol carries the version of the package', () => {
  assert.equal(holonProtocol.version, JSON.parse(readFileSync('package.json', 'utf8')).version);
});

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { Ajv } from 'ajv';
import {
  contractDocs,
  contractSchemas,
  createMock,
  diffContracts,
  pythonClient,
} from 'holon-runtime/contract-tools';
import { holonProtocol } from 'holon-runtime/protocol';
import { createDispatcher, method, notification, Type } from 'holon-runtime/rpc';
import { listen, memoryClient } from 'holon-runtime/transport';
import { InputData, JSONSchemaInput, quicktype } from 'quicktype-core';
import { folderWith, HOLON, holon, refusal, run, scratchFolder, without } from '#testing';
import awkward, { TEXT } from './awkward.ts';

const [AWKWARD, INDEXER] = ['contract-tools/test/awkward.ts', 'examples/indexer/contract.ts'];
const EXAMPLES = 'node_modules/@open-rpc/examples/build/service-descriptions';
const mockOf = (source) => [process.execPath, HOLON, 'contract', 'mock', source];
const contract = (...args) => holon(['contract', ...args]);
const asFile = (source) =>
  join(folderWith({ 'openrpc.json': JSON.stringify(contractSchemas(source).openrpc) }), 'openrpc.json');

test('quicktype keeps every object type of Holon’s bundle under its own name', async () => {
  const { bundle } = contractSchemas(holonProtocol);
  const [input, inputData] = [new JSONSchemaInput(undefined), new InputData()];
  await input.addSource({ name: 'Protocol', schema: JSON.stringify(bundle) });
  inputData.addInput(input);
  const { lines } = await quicktype({
    inputData,
    lang: 'typescript',
    rendererOptions: { 'just-types': true },
  });
  const made = new Set(
    lines.map((line) => /^export (?:interface|type) (\w+)/.exec(line)?.[1]?.toLowerCase()),
  );
  const objects = Object.keys(bundle.definitions).filter((name) => bundle.definitions[name].properties);
  assert(objects.includes('GoalCreateParams') && objects.includes('WorkflowRunCreateParams'));
  assert.deepEqual(
    objects.filter((name) => !made.has(name.toLowerCase())),
    [],
  );
});

test('in a bundle, types of one title get a name each, and one that contains itself still does', () => {
  const { bundle } = contractSchemas(awkward);
  assert.deepEqual(
    [bundle.definitions.Client.required, bundle.definitions.Client2.required],
    [['str'], ['n']],
  );
  const fits = new Ajv({ strict: false }).compile(bundle);
  assert(
    fits({ Tree: { children: [{ children: [] }] } }) && !fits({ Tree: { children: [{ children: [5] }] } }),
  );
});

test('a contract’s text stays text in Markdown, Python and help', { skip: without('python3') }, async () => {
  const markdown = contractDocs(awkward);
  const outsideCode = markdown.replace(/\\.|`` .*? ``|`[^`\n]*`/g, '');
  assert.doesNotMatch(outsideCode, /^import|<script|\[a\]\(b|[^\n\P{Cc}]/mu);
  assert.doesNotMatch(markdown, /^\|.*co\|de/m);
  const anchors = [...markdown.matchAll(/^\| \[.*?\]\(#(.*?)\)/gm)].map(([, anchor]) => anchor);
  assert.equal(new Set(anchors).size, anchors.length);

  const cwd = folderWith({ 'awkward.py': pythonClient(awkward) });
  const script =
    'import awkward, json; print(json.dumps([hasattr(awkward, "os"), list(awkward.ABParams.__annotations__), awkward.__doc__]))';
  const { stdout, stderr } = await run('python3', ['-c', script], {
    cwd,
    env: { PYTHONPATH: join(process.cwd(), 'python/src') },
  });
  const [hasImported, fields, doc] = JSON.parse(stdout || assert.fail(stderr));
  assert.deepEqual([hasImported, fields], [false, ['from', 'help', 'noCache', 'x y']]);
  assert(doc.includes(TEXT.replace(/\s+/g, ' ')));

  const help = await contract('cli', AWKWARD, '--', 'unused', '--', 'a', 'b', '--help');
  assert.match(help.stdout, /--from.*--param-help.*--param-no-cache.*--x-y/s);
  assert(!/[^\n\P{Cc}]/u.test(help.stdout));
});

test('the command line reaches every method, over --connect too, whatever the handshake', async (t) => {
  const url = `unix://${join(scratchFolder(), 's')}`;
  const echo = (params) => params;
  const handlers = {
    'a/b': echo,
    'a.b': echo,
    a: echo,
    *import() {
      yield { mood: 'up' };
      return {};
    },
    [TEXT]() {},
  };
  const server = await listen(createDispatcher({ ...awkward, handshake: { method: 'a' }, handlers }), {
    urls: [url],
  });
  t.after(() => server.close());
  const cli = (...words) => contract('cli', '--connect', url, '--', ...words);
  const outputs = await Promise.all([
    cli('a', 'b', '--param-help', '--x-y', '1.5'),
    cli('a', 'b-2', '--text', 'plain', '--text-file', 'f'),
    cli('a-2'),
    cli('import'),
  ]);
  assert.deepEqual(
    outputs.map(({ stdout, stderr }) => JSON.parse(stdout || assert.fail(stderr))),
    [{ help: true, 'x y': 1.5 }, { text: 'plain', textFile: 'f' }, {}, { mood: 'up' }],
  );
  const wrong = await cli('a', 'b', '--x-y', 'many', '--json');
  assert.deepEqual([wrong.code, JSON.parse(wrong.stdout).error.message], [2, '--x-y must be a number.']);
});

for (const file of readdirSync(EXAMPLES).filter((name) => name.endsWith('.json')))
  test(`every tool reads ${file}, and its mock passes its test`, async () => {
    const path = join(EXAMPLES, file);
    const document = JSON.parse(readFileSync(path, 'utf8'));
    for (const { name } of document.methods) assert(contractDocs(document).includes(`### ${name}\n`));
    assert.match(pythonClient(document), /class AsyncClient/);
    assert(new Ajv({ strict: false }).compile(contractSchemas(document).bundle)({}));
    assert.deepEqual(diffContracts(document, document), []);
    const { code, stdout, stderr } = await contract('test', path, '--', ...mockOf(path));
    assert.equal(code, 0, stdout);
    assert.equal(stderr.includes('"get_pet" is left out'), file.startsWith('params-by-name'));
  });

test('a mock checks params, and answers with a document’s own example if that fits', async (t) => {
  const document = JSON.parse(readFileSync(join(EXAMPLES, 'petstore-openrpc.json'), 'utf8'));
  const client = await memoryClient(createMock(document), {
    contract: { name: '', version: '', methods: {}, handshake: false },
  });
  t.after(() => client.close());
  assert.equal((await client.call('get_pet', { petId: 1 })).name, 'fluffy');
  await refusal(client.call('get_pet', { petId: -1 }), 'invalid_params');
});

test('a mock makes tuples and ends a recursion, and an optional field keeps a null of its own', async (t) => {
  const params = Type.Object({
    due: Type.Optional(Type.Union([Type.Integer(), Type.Null()])),
    n: Type.Optional(Type.Integer()),
  });
  const result = Type.Object({
    pair: Type.Tuple([Type.String(), Type.Integer()]),
    tree: awkward.methods.a.result,
  });
  const own = {
    name: 'own',
    version: '1',
    methods: { get: method({ summary: '', effect: 'read', params, result, example: {} }) },
  };
  const client = await memoryClient(createMock(own), { contract: own });
  t.after(() => client.close());
  const { pair, tree } = await client.call('get');
  assert.deepEqual([pair.map((one) => typeof one), tree.children], [['string', 'number'], []]);
  assert.match(pythonClient(own), /due: NotRequired\[int \| None\]\n +n: NotRequired\[int\]/);
});

test('the official MCP client gets the reads and what is allowed, and nothing else', async (t) => {
  const client = new Client({ name: 'test', version: '1' });
  const args = [
    HOLON,
    'contract',
    'mcp',
    INDEXER,
    '--allow',
    'file/changed',
    '--',
    process.execPath,
    '--import',
    'tsx',
    'examples/indexer/daemon.ts',
  ];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  t.after(() => client.close());
  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]),
    [
      ['file_changed', false],
      ['search_run', true],
    ],
  );
  await client.callTool({
    name: 'file_changed',
    arguments: { uri: 'file:///a', text: 'tea\n'.repeat(50_000) },
  });
  const { structuredContent } = await client.callTool({ name: 'search_run', arguments: { query: 'tea' } });
  assert(structuredContent.truncated && structuredContent.items[0].line === 1);
  assert((await client.callTool({ name: 'search_run', arguments: {} })).isError);
  assert.match(
    (await contract('mcp', INDEXER, '--allow', 'index/drop', '--', 'unused')).stderr,
    /--allow names no method/,
  );
});

test('contract test names each way in which a server departs from its contract', async () => {
  const define = (changes) =>
    method({
      summary: '',
      effect: 'read',
      params: Type.Object({ n: Type.Integer() }),
      result: Type.Integer(),
      example: { n: 1 },
      ...changes,
    });
  const promised = {
    result: define(),
    item: define({ yields: Type.Integer() }),
    lax: define(),
    open: define(),
    gone: define(),
    right: define(),
  };
  const served = {
    ...promised,
    result: define({ result: Type.String() }),
    item: define({ yields: Type.String() }),
    lax: define({ params: Type.Object({ n: Type.Optional(Type.Unknown()) }) }),
    open: define({ params: Type.Object({ n: Type.Integer() }, { additionalProperties: true }) }),
  };
  delete served.gone;
  const [file, mock] = [promised, served].map((methods) => asFile({ name: 'sample', version: '1', methods }));
  const { code, stdout } = await contract('test', file, '--json', '--', ...mockOf(mock));
  const failed = JSON.parse(stdout)
    .data.results.filter(({ status }) => status === 'failed')
    .map(({ id }) => id);
  const wrong = [
    'lax/missing',
    'lax/mistyped',
    'open/unknown',
    'gone/missing',
    'gone/mistyped',
    'gone/unknown',
  ].map((what) => `params/${what}-field`);
  assert.deepEqual([code, failed], [1, [...wrong, 'example/result', 'example/item', 'example/gone']]);
});

test('a source that is missing, is no contract or refers elsewhere is refused, and one that is saved oddly is read', async () => {
  const document = (schema, more) =>
    JSON.stringify(
      { openrpc: '1.3.2', methods: [{ name: 'm', params: [], result: { name: 'r', schema } }], ...more },
      null,
      1,
    );
  const doubling = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [
      n,
      { anyOf: [0, 1].map(() => (n < 39 ? { $ref: `#/s/${n + 1}` } : {})) },
    ]),
  );
  const sources = {
    'remote.json': [
      document({ $ref: 'http://127.0.0.1:9/schema.json' }),
      /outside the document. Nothing is fetched/,
    ],
    'dangling.json': [document({ $ref: '#/components/schemas/Gone' }), /which the document does not have/],
    'huge.json': [document({ $ref: '#/s/0' }, { s: doubling }), /over 500000 schemas/],
    'package.json': ['{"name":"x"}', /neither a contract nor an OpenRPC document/],
    'torn.json': ['{"openrpc":', /not valid JSON/],
    'named.mjs': ['export const contract = {};', /no default export/],
    'throws.mjs': ['throw new Error("broken")', /Cannot import.*broken/],
  };
  const folder = folderWith({
    ...Object.fromEntries(Object.entries(sources).map(([name, [text]]) => [name, text])),
    'clean.json': document({}),
    'odd.json': `\ufeff\r\n${document({}).replaceAll('\n', '\r\n')}`,
  });
  for (const name of [...Object.keys(sources), 'absent.json']) {
    const { code, stderr } = await contract('docs', join(folder, name));
    assert.equal(code, 2, stderr);
    assert.match(stderr, sources[name]?.[1] ?? /no such file/);
  }
  assert.equal(
    (await contract('docs', join(folder, 'odd.json'))).stdout,
    contractDocs(JSON.parse(document({}))),
  );
});

test('diff says who a change breaks, in both directions', () => {
  const plain = { summary: '', effect: 'read', params: Type.Object({}), result: Type.Null(), example: {} };
  const breaksOf = (table, ...pair) => {
    const [old, now] = pair.map((one) => ({
      name: '',
      version: '',
      methods: {},
      [table]: { m: one.isNotification ? one : method({ ...plain, ...one }) },
    }));
    return [...new Set(diffContracts(old, now).map(({ breaks }) => breaks))];
  };
  const [required, optional] = [
    Type.Object({ a: Type.String() }),
    Type.Object({ a: Type.Optional(Type.String()) }),
  ];
  const tagged = (...tags) =>
    Type.Object({
      u: Type.Union(tags.map((tag) => Type.Object({ tag: Type.Literal(tag), [tag]: Type.String() }))),
    });
  assert.deepEqual(breaksOf('methods', { params: optional }, { params: required }), ['client']);
  assert.deepEqual(breaksOf('methods', { params: required }, { params: optional }), [null]);
  assert.deepEqual(breaksOf('methods', { yields: required }, { yields: optional }), ['client']);
  assert.deepEqual(breaksOf('methods', {}, notification(plain)), ['client']);
  assert.deepEqual(breaksOf('methods', { params: tagged('x', 'y') }, { params: tagged('z', 'y', 'x') }), [
    null,
  ]);
  assert.deepEqual(breaksOf('methods', { params: tagged('x', 'y') }, { params: tagged('x', 'z') }), [
    'client',
  ]);
  assert.deepEqual(breaksOf('methods', { result: tagged('x', 'y') }, { result: tagged('x', 'y', 'z') }), [
    null,
  ]);
  assert.deepEqual(breaksOf('methods', { result: tagged('x', 'y') }, { result: tagged('X', 'Y') }), [
    'client',
  ]);
  const tree = (kid) => Type.Cyclic({ Tree: Type.Object({ kids: Type.Array(kid) }) }, 'Tree');
  for (const [was, is] of [
    [Type.Enum(['a']), Type.Enum(['A'])],
    [Type.Enum([1]), required],
    [tree(Type.Ref('Tree')), tree(Type.String())],
    [Type.String({ format: 'date' }), Type.String()],
  ])
    assert.deepEqual(breaksOf('methods', { result: was }, { result: is }), ['client']);
  const choices = [Type.Enum(['a', 'b']), Type.Union([Type.Literal('b'), Type.Literal('a')])];
  assert.deepEqual(breaksOf('methods', ...choices.map((c) => ({ params: Type.Object({ c }) }))), []);
  assert.deepEqual(breaksOf('clientMethods', { params: optional }, { params: required }), ['server']);
  assert.deepEqual(breaksOf('clientMethods', { params: required }, { params: optional }), ['client']);
  assert.deepEqual(breaksOf('clientMethods', { result: optional }, { result: required }), ['client']);
});

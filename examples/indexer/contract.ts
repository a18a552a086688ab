import { defineContract, errorKind, method, notification, Type } from 'holon-runtime/rpc';

const Hit = Type.Object({ uri: Type.String(), line: Type.Integer(), text: Type.String() }, { title: 'Hit' });

export const indexer = defineContract({
  name: 'indexer',
  version: '1.0.0',
  scopes: ['search'],
  errors: {
    index_locked: errorKind({
      code: 4001,
      retriable: true,
      fix: 'Try again when the other client has decided.',
      details: Type.Object({ holder: Type.String() }),
    }),
  },
  // The client calls these.
  methods: {
    'file/changed': notification({
      summary: 'Index the new text of a file.',
      params: Type.Object({ uri: Type.String({ format: 'uri' }), text: Type.String() }),
      example: { uri: 'file:///notes.txt', text: 'Buy tea' },
    }),
    'search/run': method({
      summary: 'Find the lines that have a text in them.',
      effect: 'read',
      remoteScope: 'search',
      params: Type.Object({ query: Type.String({ minLength: 1 }) }),
      yields: Hit,
      result: Type.Object({ files: Type.Integer() }),
      example: { query: 'tea' },
    }),
    'index/clear': method({
      summary: 'Forget every file, if the user agrees.',
      effect: 'write',
      params: Type.Object({}),
      result: Type.Object({ cleared: Type.Boolean() }),
      errors: ['index_locked'],
      example: {},
    }),
  },
  // The server calls these.
  clientMethods: {
    'ui/confirm': method({
      summary: 'Ask the user a question.',
      effect: 'execute',
      params: Type.Object({ text: Type.String() }),
      result: Type.Boolean(),
      example: { text: 'Forget 3 files?' },
    }),
    'index/progress': notification({
      summary: 'Say how many files are indexed.',
      params: Type.Object({ files: Type.Integer() }),
      example: { files: 3 },
    }),
  },
});

export default indexer;

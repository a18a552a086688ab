/** A language server that warns of each TODO, and counts the uses of the word under the cursor. */
import { createDispatcher, defineContract, method, notification, Type } from 'holon-runtime/rpc';
import { serveStdio } from 'holon-runtime/transport';

const Position = Type.Object({ line: Type.Integer(), character: Type.Integer() });
const Document = Type.Object({ uri: Type.String() });
const Diagnostic = Type.Object({
  range: Type.Object({ start: Position, end: Position }),
  severity: Type.Integer(),
  message: Type.String(),
});
const [uri, none] = ['file:///notes.txt', Type.Object({})];

const lsp = defineContract({
  name: 'todo-language-server',
  version: '1.0.0',
  handshake: { method: 'initialize' },
  // Editors send far more than this server reads.
  unknownFields: 'allow',
  methods: {
    initialize: method({
      summary: 'Say what the server can do.',
      effect: 'read',
      params: none,
      result: Type.Object({
        capabilities: Type.Object({ textDocumentSync: Type.Integer(), hoverProvider: Type.Boolean() }),
      }),
      example: {},
    }),
    'textDocument/didOpen': notification({
      summary: 'Take the text of a file.',
      params: Type.Object({ textDocument: Type.Object({ uri: Type.String(), text: Type.String() }) }),
      example: { textDocument: { uri, text: 'TODO' } },
    }),
    'textDocument/didChange': notification({
      summary: 'Take the whole new text of a file.',
      params: Type.Object({
        textDocument: Document,
        contentChanges: Type.Array(Type.Object({ text: Type.String() })),
      }),
      example: { textDocument: { uri }, contentChanges: [{ text: 'Done' }] },
    }),
    'textDocument/hover': method({
      summary: 'Describe the word at a position.',
      effect: 'read',
      params: Type.Object({ textDocument: Document, position: Position }),
      result: Type.Union([Type.Object({ contents: Type.String() }), Type.Null()]),
      example: { textDocument: { uri }, position: { line: 0, character: 0 } },
    }),
    shutdown: method({
      summary: 'Prepare to exit.',
      effect: 'write',
      params: none,
      result: Type.Null(),
      example: {},
    }),
    exit: notification({ summary: 'End the process.', params: none, example: {} }),
  },
  clientMethods: {
    'textDocument/publishDiagnostics': notification({
      summary: 'Replace the warnings of a file.',
      params: Type.Object({ uri: Type.String(), diagnostics: Type.Array(Diagnostic) }),
      example: { uri, diagnostics: [] },
    }),
  },
});

const [FULL_TEXT, WARNING] = [1, 2];

const dispatcher = createDispatcher({
  ...lsp,
  state({ peer }) {
    const files = new Map<string, string[]>();
    function update(file: string, text: string): void {
      const lines = text.split(/\r\n?|\n/);
      files.set(file, lines);
      const diagnostics = lines.flatMap((content, line) =>
        [...content.matchAll(/\bTODO\b/g)].map(({ index }) => ({
          range: { start: { line, character: index }, end: { line, character: index + 'TODO'.length } },
          severity: WARNING,
          message: 'Something is left to do.',
        })),
      );
      peer.notify('textDocument/publishDiagnostics', { uri: file, diagnostics });
    }
    return { files, update };
  },
  handlers: {
    initialize: () => ({ capabilities: { textDocumentSync: FULL_TEXT, hoverProvider: true } }),
    'textDocument/didOpen': ({ textDocument }, { state }) =>
      state.update(textDocument.uri, textDocument.text),
    'textDocument/didChange'({ textDocument, contentChanges }, { state }) {
      for (const { text } of contentChanges) state.update(textDocument.uri, text);
    },
    'textDocument/hover'({ textDocument, position: { line, character } }, { state }) {
      const words = (state.files.get(textDocument.uri) ?? []).map((text) => [...text.matchAll(/\p{L}+/gu)]);
      const word = words[line]?.find(
        ({ index, 0: text }) => index <= character && character < index + text.length,
      )?.[0];
      const uses = words.flat().filter(([text]) => text === word).length;
      return word === undefined ? null : { contents: `${word}: ${uses} in this file` };
    },
    shutdown: () => null,
    exit: () => process.exit(),
  },
});

await serveStdio(dispatcher, { framing: 'headers' });

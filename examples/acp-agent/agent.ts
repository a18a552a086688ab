/** An ACP agent that shouts a prompt back, if its user allows that. */
import { randomUUID } from 'node:crypto';
import { createDispatcher, defineContract, method, notification, Type } from 'holon-runtime/rpc';
import { serveStdio } from 'holon-runtime/transport';

const sessionId = Type.String();
const Content = Type.Object({ type: Type.String(), text: Type.Optional(Type.String()) });
const Option = Type.Object({ optionId: Type.String(), name: Type.String(), kind: Type.String() });

const acp = defineContract({
  name: 'shouting-agent',
  version: '1.0.0',
  handshake: { method: 'initialize' },
  cancel: { method: '$/cancel_request', idField: 'requestId' },
  unknownFields: 'allow',
  methods: {
    initialize: method({
      summary: 'Agree on a version.',
      effect: 'read',
      params: Type.Object({ protocolVersion: Type.Integer() }),
      result: Type.Object({ protocolVersion: Type.Integer() }),
      example: { protocolVersion: 1 },
    }),
    'session/new': method({
      summary: 'Start a session.',
      effect: 'write',
      params: Type.Object({ cwd: Type.String() }),
      result: Type.Object({ sessionId }),
      example: { cwd: '/project' },
    }),
    'session/prompt': method({
      summary: 'Take one turn.',
      effect: 'execute',
      params: Type.Object({ sessionId, prompt: Type.Array(Content) }),
      result: Type.Object({ stopReason: Type.Enum(['end_turn', 'cancelled']) }),
      example: { sessionId: 's', prompt: [{ type: 'text', text: 'Hello' }] },
    }),
  },
  clientMethods: {
    'session/request_permission': method({
      summary: 'Ask the user whether a tool may run.',
      effect: 'execute',
      params: Type.Object({
        sessionId,
        toolCall: Type.Object({ toolCallId: Type.String(), title: Type.String() }),
        options: Type.Array(Option),
      }),
      result: Type.Object({
        outcome: Type.Object({ outcome: Type.String(), optionId: Type.Optional(Type.String()) }),
      }),
      example: { sessionId: 's', toolCall: { toolCallId: 't', title: 'Shout' }, options: [] },
    }),
    'session/update': notification({
      summary: 'Send a piece of the answer.',
      params: Type.Object({
        sessionId,
        update: Type.Object({ sessionUpdate: Type.String(), content: Content }),
      }),
      example: {
        sessionId: 's',
        update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text' } },
      },
    }),
  },
});

const options = [
  { optionId: 'yes', name: 'Allow', kind: 'allow_once' },
  { optionId: 'no', name: 'Refuse', kind: 'reject_once' },
];

const dispatcher = createDispatcher({
  ...acp,
  handlers: {
    initialize: () => ({ protocolVersion: 1 }),
    'session/new': () => ({ sessionId: randomUUID() }),
    async 'session/prompt'({ sessionId, prompt }, { peer, signal }) {
      const toolCall = { toolCallId: randomUUID(), title: 'Shout' };
      const { outcome } = await peer.call(
        'session/request_permission',
        { sessionId, toolCall, options },
        { signal },
      );
      // A client that cancels a turn answers its open questions this way.
      if (outcome.outcome === 'cancelled') return { stopReason: 'cancelled' };
      const said = prompt.map(({ text }) => text).join('');
      const content = { type: 'text', text: outcome.optionId === 'yes' ? said.toUpperCase() : said };
      peer.notify('session/update', { sessionId, update: { sessionUpdate: 'agent_message_chunk', content } });
      return { stopReason: 'end_turn' };
    },
  },
});

await serveStdio(dispatcher);

import * as Type from 'typebox';
import { Count, Flag, FreeForm, Nullable, OneOf, Text } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';

/** The handshake ignores unknown fields, so that a newer client can greet an older server. */
const open = { additionalProperties: true };

const ClientKind = OneOf(
  ['tool', 'cli', 'desktop', 'remote'],
  'What is connecting. "remote" needs remoteAuth.',
);
export type ClientKind = Type.Static<typeof ClientKind>;

const Access = OneOf(['full', 'read-only'], 'What the connection may do.');

export const Handshake = Type.Object(
  {
    protocolVersion: Count('The highest version that both sides speak.'),
    serverInfo: Type.Object({ name: Text('The server’s name.'), version: Text('The server’s version.') }),
    access: Access,
    methods: Type.Array(Type.String(), { description: 'The names that this connection may call.' }),
    limits: Type.Object(
      {
        maxFrameBytes: Type.Optional(Count('The largest frame, in either direction.')),
        maxDepth: Type.Optional(Count('The deepest nesting of a request.')),
        maxBatchSize: Type.Optional(Count('The most members of a batch.')),
        maxWaitingCalls: Type.Optional(Count('The most calls that may wait at once on one connection.')),
        defaultPageItems: Type.Optional(Count('The items of a page when no limit is given.')),
        maxPageItems: Type.Optional(Count('The most items of a page.')),
        maxPageBytes: Type.Optional(Count('The most bytes of a page.')),
        maxRecordBytes: Type.Optional(Count('The most bytes of one record, artifact bodies aside.')),
        maxWaitMs: Type.Optional(Count('The longest waitMs.')),
      },
      { description: 'The limits of this connection.' },
    ),
    openrpc: Type.Optional(FreeForm('With describe: the OpenRPC document of those methods.')),
  },
  { title: 'Handshake' },
);
export type Handshake = Type.Static<typeof Handshake>;

export const Counters = Type.Object(
  {
    requests: Count('Well-formed calls, batch members and notifications included.'),
    responses: Count('Replies made, errors included.'),
    errors: Count('Replies that were errors.'),
    preInitializeBlocked: Count('Calls refused because they came before the handshake.'),
    remoteAuthFailures: Count('Handshakes refused for a missing or wrong token.'),
    remoteForbidden: Count('Calls refused as outside the remote scope.'),
    oversizedFrames: Count('Frames over the limit.'),
    malformedFrames: Count('Frames answered with parse_error.'),
    invalidRequests: Count('Frames and batch members answered with invalid_request.'),
    remoteSessionsAccepted: Count('1 once a remote client has authenticated.'),
  },
  { title: 'Counters' },
);
export type Counters = Type.Static<typeof Counters>;

export const TransportStatus = Type.Object(
  {
    kind: OneOf(
      ['stdio', 'tcp-readonly', 'socket', 'websocket', 'memory', 'tcp'],
      'What carries the connection.',
    ),
    initialized: Flag('Whether the handshake has succeeded.'),
    clientKind: Nullable(ClientKind),
    access: Nullable(Access),
    counters: Counters,
  },
  { title: 'TransportStatus' },
);
export type TransportStatus = Type.Static<typeof TransportStatus>;

/** The methods that every protocol has, Holon's or not. */
export const connectionMethods = {
  'runtime/initialize': methodDefinition(() => ({
    summary: 'Open the connection and fix its role. A local one also readies the database.',
    effect: 'connection',
    beforeInitialize: 'always',
    remoteScope: 'remote-read-continuity',
    params: Type.Object(
      {
        clientKind: Type.Optional(ClientKind),
        clientInfo: Type.Optional(
          Type.Object(
            { name: Text('The client’s name.'), version: Type.Optional(Text('The client’s version.')) },
            { ...open, description: 'Who is connecting.' },
          ),
        ),
        protocolVersion: Type.Optional(
          Type.Integer({ description: 'The highest version that the client speaks.' }),
        ),
        describe: Type.Optional(
          Flag(
            'Over a transport, also return the OpenRPC document of the methods that this connection may call.',
          ),
        ),
        remoteAuth: Type.Optional(
          Type.Object(
            { kind: Type.Literal('bearer'), token: Text('The token that the server was started with.') },
            { ...open, description: 'The credentials of a remote client.' },
          ),
        ),
      },
      open,
    ),
    result: Handshake,
    errors: [
      'remote_auth_required',
      'remote_auth_invalid',
      'remote_forbidden',
      'unsupported_version',
      'invalid_state',
    ],
    example: { clientInfo: { name: 'my-editor', version: '1.4.0' } },
  })),
  'transport/status': methodDefinition(() => ({
    summary: 'Describe this connection and count what was sent on it before this request.',
    effect: 'connection',
    beforeInitialize: 'always',
    remoteScope: 'remote-read-continuity',
    params: Type.Object({}),
    result: TransportStatus,
    example: {},
  })),
  'transport/close': methodDefinition(() => ({
    summary: 'Answer everything sent before this request, then close the connection.',
    effect: 'connection',
    beforeInitialize: 'always',
    remoteScope: 'remote-read-continuity',
    params: Type.Object({}),
    result: Type.Object({}),
    example: {},
  })),
  'rpc.discover': methodDefinition(() => ({
    summary: 'Return the OpenRPC document of this server.',
    effect: 'connection',
    params: Type.Object({}),
    result: FreeForm('An OpenRPC document.'),
    example: {},
  })),
};
export type ConnectionMethods = MethodsOf<typeof connectionMethods>;

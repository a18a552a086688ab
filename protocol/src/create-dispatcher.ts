import {
  CallQueue,
  dispatcher,
  type HandlerDefinition,
  handlerMap,
  type Handlers,
  inOrder,
  type RpcDispatcher,
} from '#rpc';
import { handshake, type InitializeParams } from './handshake.ts';
import type { Limits } from './limits.ts';
import type { Method } from './method.ts';
import { defineProtocol, openRpcDocument, type Protocol, type ProtocolDefinition } from './protocol.ts';

export type Dispatcher = RpcDispatcher<Protocol, Limits>;

export interface DispatcherDefinition<Table> extends ProtocolDefinition<Table> {
  readonly handlers: NoInfer<Handlers<Table>>;
}

/** Serves a protocol of your own, with Holon's handshake and no database behind it. */
export function createDispatcher<Table extends { readonly [Name in keyof Table]: Method }>(
  definition: DispatcherDefinition<Table>,
): Dispatcher {
  const protocol = defineProtocol(definition);
  const handlers = handlerMap<never>(definition.methods, definition.handlers)
    .set('runtime/initialize', (params, { limits }: { limits: Limits }) =>
      handshake(protocol, limits, params as InitializeParams),
    )
    .set('rpc.discover', () => openRpcDocument(protocol));
  const open = dispatcher<CallQueue, HandlerDefinition>({
    protocol,
    handlerOf(method) {
      const handle = handlers.get(method);
      return handle && { handle };
    },
    middlewareOf: ({ effect }) => (effect === 'connection' ? [] : [inOrder]),
  });
  return { protocol, connect: (limits) => open(Object.assign(new CallQueue(), { limits })) };
}

import {
  CallQueue,
  dispatcher,
  type Handler,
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
  const handlers = handlerMap<never>(definition.methods, definition.handlers);
  const builtIn = connectionHandlers(protocol);
  // Only the signal of an `execute` aborts here, and only for a cancel.
  const uncancellable = new AbortController().signal;
  const withSignal = inOrder(({ definition: { effect } }, giveUpTurn) => ({
    signal: (effect === 'execute' && giveUpTurn()?.cancelled) || uncancellable,
  }));
  const open = dispatcher<CallQueue, HandlerDefinition>({
    protocol,
    handlerOf(method) {
      const handle = handlers.get(method) ?? builtIn[method];
      return handle && { handle: (params, context) => handle(params, context as never) };
    },
    middlewareOf: ({ effect }) => (effect === 'connection' ? [] : [withSignal]),
  });
  return { protocol, connect: (limits) => open(Object.assign(new CallQueue(), { limits })) };
}

export function connectionHandlers(protocol: Protocol): Record<string, Handler<{ readonly limits: Limits }>> {
  return {
    'runtime/initialize': (params, { limits }) => handshake(protocol, limits, params as InitializeParams),
    'rpc.discover': () => openRpcDocument(protocol),
  };
}

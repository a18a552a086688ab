import {
  checkMiddleware,
  type Contract,
  type ErrorKindTable,
  handlerMap,
  MethodMap,
  type MethodTable,
  refuseContract,
  schemaFaults,
  serveContract,
  type ServerOptions,
  tableOf,
} from '#rpc';
import { connectionHandlers, type Dispatcher } from '../create-dispatcher.ts';
import { connectionMethods } from '../domains/connection.ts';
import type { Method } from '../method.ts';
import type { Protocol } from '../protocol.ts';
import { checkContract, errorsOf } from './define-contract.ts';

/** What `listen`, `serveStdio` and `memoryClient` take. */
export interface ContractDispatcher<Of = Contract, Identity = unknown> extends Dispatcher {
  /** Never set. It carries the types of a server's `peers`. */
  readonly '~peer'?: { readonly contract: Of; readonly identity: Identity };
}

export function protocolOf(contract: Contract, validatesResults = false): Protocol {
  const { name, version, handshake, cancel, scopes, unknownFields } = contract;
  const entriesOf = (table: object | undefined): [string, Method][] =>
    Object.entries(tableOf(table)).map(([method, definition]) => [
      method,
      (unknownFields === 'allow' ? { ...definition, allowsUnknownFields: true } : definition) as Method,
    ]);
  const builtIn = Object.entries(connectionMethods).filter(
    ([method]) => handshake === undefined || method === 'rpc.discover',
  );
  const methods = new MethodMap<Method>([...builtIn, ...entriesOf(contract.methods)]);
  const clientMethods = new Map(entriesOf(contract.clientMethods));
  return {
    name,
    version,
    methods,
    clientMethods,
    errors: errorsOf(contract),
    handshake,
    cancel,
    scopes,
    validatesResults,
  };
}

/** Serves a contract. Throws a `TypeError` that names each mistake in it, and each missing handler. */
export function createContractDispatcher<
  Methods extends MethodTable<Methods>,
  ClientMethods extends MethodTable<ClientMethods> = {},
  Errors extends ErrorKindTable<Errors> = {},
  State = undefined,
  Identity = unknown,
>(
  definition: Contract<Methods, ClientMethods, Errors> &
    ServerOptions<Methods, ClientMethods, Errors, State, Identity>,
): ContractDispatcher<Contract<Methods, ClientMethods, Errors>, Identity> {
  const options = definition as Contract & ServerOptions;
  checkContract(options);
  checkMiddleware(options.use ?? []);
  const protocol = protocolOf(options, options.validateResults);
  const own = Object.keys(options.methods).map(
    (name) => [name, protocol.methods.get(name) as Method] as const,
  );
  function handlerFault([name, { yields }]: (typeof own)[number]): string | [] {
    const handler: unknown = Reflect.get(options.handlers ?? {}, name);
    if (typeof handler !== 'function' || handler === Reflect.get({}, name))
      return `"${name}" has no handler. Add one to handlers.`;
    return !yields && handler.constructor.name.endsWith('GeneratorFunction')
      ? `"${name}" has a generator as its handler. Give the method yields.`
      : [];
  }
  refuseContract(options, [
    ...(['state', 'onClose'] as const).flatMap((name) =>
      options[name] && typeof options[name] !== 'function' ? `${name} must be a function.` : [],
    ),
    ...schemaFaults(protocol, [...own, ...(protocol.clientMethods ?? [])]),
    ...own.flatMap(handlerFault),
  ]);
  const handlers = handlerMap(Object.fromEntries(own), options.handlers ?? {});
  return { protocol, connect: serveContract(protocol, options, handlers, connectionHandlers(protocol)) };
}

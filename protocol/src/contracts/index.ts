/** The public face of `holon-runtime/rpc`, which runs in Node and in browsers. Whatever is exported here is kept in every release. */
export * as Type from 'typebox';
export type { Static } from 'typebox';
export { defineMethod as method, defineNotification as notification, errorKind } from '#rpc';
export type {
  CallInfo,
  CallMiddleware,
  Contract,
  ItemOf,
  ItemStream,
  ParamsOf,
  Peer,
  ResultOf,
  ServerContext,
} from '#rpc';
export { HolonError } from '../errors.ts';
export { connectWebSocket, type WebSocketOptions } from './connect-websocket.ts';
export {
  type ContractDispatcher,
  createContractDispatcher as createDispatcher,
} from './create-dispatcher.ts';
export { type ContractError, defineContract, isContractError } from './define-contract.ts';
export type { Client, ContractClient } from './open-client.ts';

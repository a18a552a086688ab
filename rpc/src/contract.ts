/** A protocol as plain data, from which both ends get their types. */
import type { Static, TObject } from 'typebox';
import { type ErrorDefinition, type ErrorTable, RpcError } from './errors.ts';
import type { JsonObject } from './json-value.ts';
import type { MethodDefinition } from './method.ts';
import type { CancelNotification } from './protocol.ts';

export interface ErrorKindDefinition<Details = unknown> extends ErrorDefinition {
  /** Never set. It carries the type of the details. */
  readonly '~details'?: Details;
}

export function errorKind<Details extends TObject | undefined = undefined>(
  definition: Omit<ErrorDefinition, 'details'> & { readonly details?: Details },
): ErrorKindDefinition<Details extends TObject ? Static<Details> : undefined> {
  return definition;
}

export type ErrorKindTable<Table> = { readonly [Kind in keyof Table]: ErrorKindDefinition };
export type DetailsOf<Definition> = Definition extends ErrorKindDefinition<infer Details> ? Details : never;

export interface Contract<Methods = object, ClientMethods = object, Errors = object> {
  readonly name: string;
  readonly version: string;
  /** The client calls these. */
  readonly methods: Methods;
  /** The server calls these. */
  readonly clientMethods?: ClientMethods;
  readonly errors?: Errors;
  /** One of `methods`, whose success opens the others, or `false` for none. Left out, the default applies. */
  readonly handshake?: false | { readonly method: string };
  readonly cancel?: CancelNotification;
  /** The names that `remoteScope` may have, beside the default ones. */
  readonly scopes?: readonly string[];
  /** With `allow`, params may have fields that their schemas lack, as in LSP. Default `refuse`. */
  readonly unknownFields?: 'refuse' | 'allow';
}

export type ServerMethodsOf<Of> = Of extends { readonly methods: infer Methods } ? Methods : never;
export type ClientMethodsOf<Of> = Of extends { readonly clientMethods?: infer Methods } ? Methods : never;
export type ErrorsOf<Of> = Of extends { readonly errors?: infer Errors } ? Errors : never;

/** Makes one of a contract's errors, for a handler to throw. */
export type ErrorMaker<Errors> = <Kind extends keyof Errors & string>(
  kind: Kind,
  message: string,
  ...details: DetailsOf<Errors[Kind]> extends undefined ? [] : [details: DetailsOf<Errors[Kind]>]
) => RpcError<Kind>;

/** A union of a contract's own errors, in which checking `kind` narrows `details`. */
export type OwnError<Errors> = {
  [Kind in keyof Errors & string]: Omit<RpcError<Kind>, 'details'> & {
    readonly details: DetailsOf<Errors[Kind]>;
  };
}[keyof Errors & string];

export function errorMaker(
  kinds: ErrorTable,
): (kind: string, message: string, details?: JsonObject) => RpcError {
  return (kind, message, details) => {
    if (!Object.hasOwn(kinds, kind))
      throw new TypeError(`The contract has no error kind "${kind}". Add it to errors.`);
    return new RpcError(kind, message, { details }, kinds);
  };
}

export function tableOf(methods: object | undefined): Readonly<Record<string, MethodDefinition>> {
  return (methods ?? {}) as Record<string, MethodDefinition>;
}

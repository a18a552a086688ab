import type { Static, TObject, TSchema } from 'typebox';
import type { ErrorKind } from './errors.ts';
import { fieldsOf } from './json-schema.ts';

/**
 * - `read` runs on a snapshot and changes nothing.
 * - `write` runs in a transaction and is answered once that is on disk.
 * - `execute` runs outside any transaction, opens its own, and does not hold up later requests.
 * - `connection` is the handshake and the `transport/*` methods.
 */
export type Effect = 'read' | 'write' | 'execute' | 'connection';

/** `observe` holds all that the other does. A listener has to be told to offer it. */
export type RemoteScope = 'remote-read-continuity' | 'observe';

export function isInScope(row: Method | undefined, scope: RemoteScope = 'remote-read-continuity'): boolean {
  return row?.remoteScope === scope || row?.remoteScope === 'remote-read-continuity';
}

/** Left out, each is closed: the method needs a local, initialized connection. */
interface Policy {
  /** Open before the handshake: on `local` connections only, or `always`. */
  readonly beforeInitialize?: 'local' | 'always';
  readonly remoteScope?: RemoteScope;
}

export interface MethodDefinition<Params extends TObject, Result extends TSchema, Does extends Effect>
  extends Policy {
  readonly summary: string;
  readonly effect: Does;
  /** Unknown fields are refused unless the schema sets `additionalProperties` itself. */
  readonly params: Params;
  readonly result: Result;
  /** The refusals that are this method's own, beyond those that any call can meet. */
  readonly errors?: readonly ErrorKind[];
  readonly example: NoInfer<Static<Params>>;
}

/** A row of a method table. Its type holds plain DTO types, which keeps large tables cheap to check. */
export interface Method<Params = unknown, Result = unknown, Does extends Effect = Effect> extends Policy {
  readonly summary: string;
  readonly effect: Does;
  readonly params: TSchema;
  readonly result: TSchema;
  readonly errors: readonly ErrorKind[];
  readonly example: Params;
  /** Never set. It carries the result's type. */
  readonly '~result'?: Result;
}

/** Rows by their wire names. Written this way, interfaces satisfy it as well as object types. */
export type MethodTable<Table> = { readonly [Name in keyof Table]: Method };

export type ParamsOf<Row> = Row extends Method<infer Params> ? Params : never;
export type ResultOf<Row> = Row extends Method<unknown, infer Result> ? Result : never;

export function method<Params extends TObject, Result extends TSchema, Does extends Effect>(
  definition: MethodDefinition<Params, Result, Does>,
): Method<Static<Params>, Static<Result>, Does> {
  const row = { ...definition, errors: definition.errors ?? [] };
  if (changesState(row) && (row.remoteScope || row.beforeInitialize)) {
    throw new TypeError(
      `"${row.summary}" has the effect ${row.effect}, so it cannot be remote or run before initialize.`,
    );
  }
  return row;
}

export function changesState({ effect }: Pick<Method, 'effect'>): boolean {
  return effect === 'write' || effect === 'execute';
}

/** A list is walked by `cursor`; a log is followed by `afterSeq`. */
export function pagingOf(row: Method): 'list' | 'log' | undefined {
  const fields = fieldsOf(row.params);
  return 'cursor' in fields ? 'list' : 'afterSeq' in fields ? 'log' : undefined;
}

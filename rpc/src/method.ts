import type { Static, TObject, TSchema } from 'typebox';

/**
 * - `read` changes nothing, and `write` does. Both run one at a time, in the order of their requests.
 * - `execute` may take long, so it can be cancelled and does not delay later requests.
 * - `connection` is about the connection itself, as a handshake is, and runs alone.
 */
export type Effect = 'read' | 'write' | 'execute' | 'connection';

/** The names that a protocol's methods may use. */
export interface Vocabulary {
  readonly error: string;
  readonly scope: string;
}

/** Without `beforeInitialize` and `remoteScope`, a method needs a local connection that has done its handshake. */
interface Described<Does extends Effect, Names extends Vocabulary> {
  readonly summary: string;
  readonly effect: Does;
  /** Open before the handshake: on `local` connections only, or `always`. */
  readonly beforeInitialize?: 'local' | 'always';
  readonly remoteScope?: Names['scope'];
  /** The version that added it, if that was not the first. */
  readonly since?: string;
}

export interface MethodOptions<
  Params extends TObject,
  Result extends TSchema,
  Does extends Effect,
  Names extends Vocabulary,
> extends Described<Does, Names> {
  /** Unknown fields are refused unless the schema sets `additionalProperties` itself. */
  readonly params: Params;
  readonly result: Result;
  /** The refusals that are this method's own, beyond those that any call can meet. */
  readonly errors?: readonly Names['error'][];
  readonly example: NoInfer<Static<Params>>;
}

/** A method's definition. Its type has plain DTO types in it, which keeps large tables cheap to check. */
export interface MethodDefinition<
  Params = unknown,
  Result = unknown,
  Does extends Effect = Effect,
  Names extends Vocabulary = Vocabulary,
> extends Described<Does, Names> {
  readonly params: TSchema;
  readonly result: TSchema;
  readonly errors: readonly Names['error'][];
  readonly example: Params;
  /** Set for a stream: the schema of its items. */
  readonly yields?: TSchema;
  readonly isNotification?: true;
  readonly allowsUnknownFields?: true;
  /** Never set. It carries the result's type. */
  readonly '~result'?: Result;
}

/** Definitions by their wire names. Written this way, interfaces satisfy it as well as object types. */
export type MethodTable<Table> = { readonly [Name in keyof Table]: MethodDefinition };

export type ParamsOf<Definition> = Definition extends MethodDefinition<infer Params> ? Params : never;
export type ResultOf<Definition> =
  Definition extends MethodDefinition<unknown, infer Result> ? Result : never;

export interface StreamDefinition<
  Params = unknown,
  Result = unknown,
  Does extends Effect = Effect,
  Item = unknown,
> extends MethodDefinition<Params, Result, Does> {
  readonly yields: TSchema;
  /** Never set. It carries the items' type. */
  readonly '~item'?: Item;
}

export interface NotificationDefinition<Params = unknown, Does extends Effect = Effect>
  extends MethodDefinition<Params, void, Does> {
  readonly isNotification: true;
}

export type ItemOf<Definition> =
  Definition extends StreamDefinition<unknown, unknown, Effect, infer Item> ? Item : never;

/** A request that is answered. With `yields`, items are streamed before the result. */
export function defineMethod<
  Params extends TObject,
  Result extends TSchema,
  Does extends Effect,
  Item extends TSchema | undefined = undefined,
>(
  options: MethodOptions<Params, Result, Does, Vocabulary> & { readonly yields?: Item },
): Item extends TSchema
  ? StreamDefinition<Static<Params>, Static<Result>, Does, Static<Item>>
  : MethodDefinition<Static<Params>, Static<Result>, Does> {
  return { ...options, errors: options.errors ?? [] } as never;
}

/** A message that is not answered. Its `effect` is `write` unless it says otherwise. */
export function defineNotification<Params extends TObject, Does extends Effect = 'write'>(
  options: Omit<MethodOptions<Params, TSchema, Does, Vocabulary>, 'result' | 'errors' | 'effect'> & {
    readonly effect?: Does;
  },
): NotificationDefinition<Static<Params>, Does> {
  return { effect: 'write' as Does, ...options, result: { type: 'null' }, errors: [], isNotification: true };
}

export function changesState({ effect }: Pick<MethodDefinition, 'effect'>): boolean {
  return effect === 'write' || effect === 'execute';
}

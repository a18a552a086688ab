/** The types through which either end calls the other. */
import type { ItemOf, ParamsOf, ResultOf } from './method.ts';
import type { Awaitable } from './until-cancelled.ts';

export interface PeerCallOptions {
  /** Cancels the call, which then rejects with `cancelled`. */
  readonly signal?: AbortSignal;
  /** Cancels it after this long, with `timed_out`. */
  readonly timeoutMs?: number;
}

type NamesOf<Table, Is, IsNot = never> = {
  [Name in keyof Table & string]: Table[Name] extends IsNot ? never : Table[Name] extends Is ? Name : never;
}[keyof Table & string];
type Streaming = { readonly yields: object };
type Notifying = { readonly isNotification: true };

/** Params may be left out when none of them is required. */
type Arguments<Definition, Rest extends unknown[]> =
  {} extends ParamsOf<Definition>
    ? [params?: ParamsOf<Definition>, ...rest: Rest]
    : [params: ParamsOf<Definition>, ...rest: Rest];

export interface Peer<Table> {
  readonly call: <Name extends NamesOf<Table, unknown, Streaming | Notifying>>(
    name: Name,
    ...rest: Arguments<Table[Name], [options?: PeerCallOptions]>
  ) => Promise<ResultOf<Table[Name]>>;
  /** Does nothing once the connection has ended. */
  readonly notify: <Name extends NamesOf<Table, Notifying>>(
    name: Name,
    ...rest: Arguments<Table[Name], []>
  ) => void;
}

/** The items of one call. Leaving the loop cancels it. */
export interface ItemStream<Item, Result> extends AsyncIterableIterator<Item, Result> {
  /** Settles when the server has sent the last item. */
  readonly result: Promise<Result>;
}

export type StreamStarter<Table> = <Name extends NamesOf<Table, Streaming>>(
  name: Name,
  ...rest: Arguments<Table[Name], [options?: PeerCallOptions]>
) => ItemStream<ItemOf<Table[Name]>, ResultOf<Table[Name]>>;

export interface UntypedPeer {
  readonly call: (method: string, params?: unknown, options?: PeerCallOptions) => Promise<unknown>;
  readonly notify: (method: string, params?: unknown) => void;
}

/** What the handler of a definition returns. A stream's is a generator. */
export type Answer<Definition> = Definition extends Streaming
  ?
      | AsyncIterable<ItemOf<Definition>, ResultOrNothing<Definition>>
      | Iterable<ItemOf<Definition>, ResultOrNothing<Definition>>
  : Definition extends Notifying
    ? unknown
    : Awaitable<ResultOrNothing<Definition>>;

type ResultOrNothing<Definition> =
  null extends ResultOf<Definition> ? ResultOf<Definition> | void : ResultOf<Definition>;

/** One function for each method of a table. A missing one does not compile. */
export type HandlersOf<Table, Context> = {
  readonly [Name in keyof Table]: (params: ParamsOf<Table[Name]>, context: Context) => Answer<Table[Name]>;
};

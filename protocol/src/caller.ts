import type { ParamsOf, ResultOf } from '#rpc';
import { defaultLimits } from './limits.ts';
import type { Method } from './method.ts';
import { pacer } from './pace.ts';
import type { LogPage } from './paging.ts';
import { isBusy, retryTransient } from './retry-transient.ts';

export interface CallOptions {
  /** Ends a call that waits or executes with `cancelled`. A write that has been sent still completes. */
  readonly signal?: AbortSignal;
}

/** Params may be left out when none of them is required. */
export type CallArguments<Definition, Options = CallOptions> =
  {} extends ParamsOf<Definition>
    ? [params?: ParamsOf<Definition>, options?: Options]
    : [params: ParamsOf<Definition>, options?: Options];

export type LogName<Table> = {
  [Name in keyof Table & string]: Table[Name] extends Method<unknown, LogPage<unknown>> ? Name : never;
}[keyof Table & string];

export type EntryOf<Definition> = ResultOf<Definition> extends LogPage<infer Entry> ? Entry : never;

/** What the embedded runtime and every client have in common, typed by a method table. */
export interface Caller<Table, Options = CallOptions> {
  /** Rejects with a `HolonError`. */
  readonly call: <Name extends keyof Table & string>(
    name: Name,
    ...rest: CallArguments<Table[Name], Options>
  ) => Promise<ResultOf<Table[Name]>>;
  /** Yields a log's entries, then each new one as it is written, until it is aborted or closed. */
  readonly follow: <Name extends LogName<Table>>(
    name: Name,
    params: ParamsOf<Table[Name]>,
    options?: CallOptions,
  ) => AsyncGenerator<EntryOf<Table[Name]>, void>;
  close(): Promise<void>;
}

export interface LogParams {
  readonly afterSeq?: number;
  readonly waitMs?: number;
}

/** Reads a log by cursor until `stopped()`. Stopping is how a follower ends, so it is no error. */
export async function* followLog<Entry>(
  read: (params: LogParams) => Promise<unknown>,
  params: LogParams,
  stopped: () => boolean,
): AsyncGenerator<Entry, void> {
  // A wait of 0 would turn following into spinning.
  const waitMs = params.waitMs || defaultLimits.maxWaitMs / 2;
  let { afterSeq } = params;
  const pace = pacer();
  while (!stopped()) {
    let page: LogPage<Entry>;
    try {
      // A database that is restarting is no reason to stop following.
      page = (await retryTransient(
        () => read({ ...params, afterSeq, waitMs }),
        (error) => isBusy(error) && !stopped(),
      )) as LogPage<Entry>;
    } catch (error) {
      if (stopped()) return;
      throw error;
    }
    for (const entry of page.items) {
      if (stopped()) return;
      yield entry;
    }
    await pace(page.items.length > 0 || page.lastSeq > (afterSeq ?? 0));
    afterSeq = page.lastSeq;
  }
}

import type { JsonObject } from './json-value.ts';

/** What middleware of one's own sees of a call. Its params have been validated. */
export interface CallInfo<Identity = unknown> {
  readonly method: string;
  readonly params: JsonObject;
  /** Unset on a connection that needed no token. */
  readonly identity: Identity | undefined;
}

/** What it returns is the result. For a stream, `next` resolves after the last item. */
export type CallMiddleware<Info = CallInfo> = (call: Info, next: () => Promise<unknown>) => unknown;

export function runMiddleware<Info>(
  use: readonly CallMiddleware<Info>[],
  call: Info,
  handle: () => unknown,
  at = 0,
): Promise<unknown> {
  try {
    const middleware = use[at];
    return Promise.resolve(
      middleware ? middleware(call, () => runMiddleware(use, call, handle, at + 1)) : handle(),
    );
  } catch (error) {
    return Promise.reject(error);
  }
}

export function checkMiddleware(use: unknown): void {
  if (!Array.isArray(use) || !use.every((one) => typeof one === 'function'))
    throw new TypeError('use must be a list of functions, each like (call, next) => next().');
}

import { type ErrorTable, RpcError, type WireError } from './errors.ts';
import { isJsonObject } from './json-value.ts';

/** Rebuilds the error that a peer sent, keeping kinds and codes that are not in the table. */
export function errorFromPeer(sent: unknown, kinds: ErrorTable): RpcError {
  const { code, message, data } = Object(sent) as { code?: number; message?: unknown; data?: unknown };
  const own = Object(data) as Partial<WireError['data']>;
  const hasKind = typeof own.kind === 'string';
  const kind = hasKind ? own.kind : Object.keys(kinds).find((name) => kinds[name]?.code === code);
  // Another library's `data` is all detail.
  const details = data === undefined || data === null ? undefined : data === own ? own : { data };
  const options = hasKind
    ? {
        fix: typeof own.fix === 'string' ? own.fix : undefined,
        issues: Array.isArray(own.issues) ? own.issues : undefined,
        details: isJsonObject(own.details) ? own.details : undefined,
      }
    : { details };
  const error = new RpcError(
    kind ?? 'internal_error',
    typeof message === 'string' ? message : 'The peer gave no message.',
    options,
    kinds,
  );
  return Object.assign(
    error,
    Number.isInteger(code) && { code },
    typeof own.retriable === 'boolean' && { retriable: own.retriable },
  );
}

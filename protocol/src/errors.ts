import {
  errorFromPeer,
  type ErrorOptions,
  type ErrorTable,
  generalErrors,
  type JsonObject,
  RpcError,
  toRpcError,
} from '#rpc';

/** Every way in which a call of Holon's can fail. */
export const errorKinds = {
  ...generalErrors,
  method_not_found: {
    ...generalErrors.method_not_found,
    fix: 'Use a name from the "methods" list that runtime/initialize returns.',
  },
  not_initialized: {
    ...generalErrors.not_initialized,
    meaning: 'The `connection` or the `database` is not ready; `details.scope` says which.',
    fix: 'Call runtime/initialize first.',
  },
  remote_auth_required: {
    ...generalErrors.remote_auth_required,
    fix: 'Initialize with clientKind "remote" and remoteAuth {"kind":"bearer","token":"…"}.',
  },
  remote_forbidden: {
    ...generalErrors.remote_forbidden,
    fix: 'A remote connection has only the reads that its handshake lists. Make this call where the database is.',
  },
  unsupported_version: {
    code: 1005,
    meaning: 'The client’s protocol is too old, or the database is from a newer Holon.',
    fix: 'Upgrade the older side.',
  },
  storage_failed: {
    code: 1007,
    meaning: 'The database is full, corrupt, read-only or not Holon’s.',
    fix: 'Check the free space and the permissions of the database’s folder.',
  },
  not_found: {
    code: 2001,
    meaning: 'A record that the call names does not exist.',
    fix: 'Check the id, and that this is the database that holds it.',
  },
  conflict: {
    code: 2002,
    meaning: 'The id, key or operation is already used.',
    fix: 'Choose another, or read the record that has it.',
  },
  invalid_state: {
    code: 2003,
    meaning: 'The record’s state forbids this; `details` has `state` and `allowed`.',
    fix: 'Read the record to see its current state.',
  },
  stale_claim: {
    code: 2004,
    meaning: 'The claim was superseded or its run was cancelled.',
    fix: 'Drop this work and claim again.',
  },
  blocked: {
    code: 2005,
    meaning: 'A rule stands in the way; `details.reasons` says which.',
    fix: 'Clear what details.reasons names and call again.',
  },
  capability_failed: {
    code: 2006,
    meaning: 'A capability ran and failed.',
    fix: 'Check what the capability reported before running it again.',
  },
  connection_lost: {
    ...generalErrors.connection_lost,
    meaning:
      'A connection ended before its reply: the client’s to the server, or the server’s to PostgreSQL.',
    fix: 'Reconnect. A write may have been applied: repeat it with the same operationId to be sure.',
  },
} as const satisfies ErrorTable;

export type ErrorKind = keyof typeof errorKinds;

/** The one error class, whether a call was embedded or crossed a wire. Branch on `kind`. */
export class HolonError extends RpcError<ErrorKind> {
  constructor(kind: ErrorKind, message: string, options?: ErrorOptions) {
    super(kind, message, options, errorKinds);
  }

  /** The errors that `rpc` makes, such as `invalid_params`, count as well. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return Object.prototype.isPrototypeOf.call(
      (this === HolonError ? RpcError : this).prototype,
      value as object,
    );
  }
}

/** For an error on its way to a program, which then sees the very class that it has imported. */
export function toHolonError(thrown: unknown): HolonError {
  const error = toRpcError(thrown);
  return (
    error.constructor === RpcError ? Object.setPrototypeOf(error, HolonError.prototype) : error
  ) as HolonError;
}

/** Rebuilds the error that a peer sent, keeping kinds and codes that are new to this version. */
export function errorFromWire(error: { code: number; message: string; data?: unknown }): HolonError {
  return toHolonError(errorFromPeer(error, errorKinds));
}

/** `details` has the state that forbids the call, and those that would allow it. */
export function invalidState(message: string, fix: string, details: StateDetails): HolonError {
  return new HolonError('invalid_state', message, { fix, details });
}

type StateDetails = JsonObject & { readonly state: string; readonly allowed: readonly string[] };

export function conflict(message: string, fix: string, details?: JsonObject): HolonError {
  return new HolonError('conflict', message, { fix, details });
}

export function notFound(message: string, fix: string, details?: JsonObject): HolonError {
  return new HolonError('not_found', message, { fix, details });
}

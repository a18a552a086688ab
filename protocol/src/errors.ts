/** Every way a call can fail. The fix is the fallback for errors that bring no better one. */
export const errorKinds = {
  parse_error: {
    code: -32700,
    meaning: 'The frame is not JSON, or not UTF-8.',
    fix: 'Send one JSON value per line, encoded as UTF-8.',
  },
  invalid_request: {
    code: -32600,
    meaning: 'The frame is JSON, but not a JSON-RPC 2.0 request within the limits.',
    fix: 'Send {"jsonrpc":"2.0","id":1,"method":"…","params":{…}}.',
  },
  method_not_found: {
    code: -32601,
    meaning: 'There is no method of that name.',
    fix: 'Use a name from the "methods" list that runtime/initialize returns.',
  },
  invalid_params: {
    code: -32602,
    meaning: 'The params are wrong; `issues` says where.',
    fix: 'Correct the params and call again.',
  },
  internal_error: {
    code: -32603,
    meaning: 'The server hit a bug. Its cause is on the server’s stderr.',
    fix: 'Look for the cause on the server’s stderr, and report it.',
  },
  not_initialized: {
    code: -32002,
    meaning: 'The `connection` or the `database` is not ready; `details.scope` says which.',
    fix: 'Call runtime/initialize first.',
  },
  cancelled: {
    code: -32800,
    meaning: 'The caller cancelled the call.',
    fix: 'Call again if you still want the result.',
  },
  remote_auth_required: {
    code: 1001,
    meaning: 'A remote client brought no token.',
    fix: 'Initialize with clientKind "remote" and remoteAuth {"kind":"bearer","token":"…"}.',
  },
  remote_auth_invalid: {
    code: 1002,
    meaning: 'The token is wrong or malformed, or the server has none.',
    fix: 'Use the bearer token that the server was started with.',
  },
  remote_forbidden: {
    code: 1003,
    meaning: 'The method is outside the remote scope.',
    fix: 'A remote connection has only the reads that its handshake lists. Make this call where the database is.',
  },
  frame_too_large: {
    code: 1004,
    meaning: 'A request, or the reply to one, is over the frame limit.',
    fix: 'Split the request, or start the server with a larger --max-frame-bytes.',
  },
  unsupported_version: {
    code: 1005,
    meaning: 'The client’s protocol is too old, or the database is from a newer Holon.',
    fix: 'Upgrade the older side.',
  },
  busy: {
    code: 1006,
    meaning: 'The lock wait or a queue limit ran out. Nothing was applied.',
    fix: 'Wait a moment and call again.',
    retriable: true,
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
    code: -32097,
    meaning:
      'A connection ended before its reply: the client’s to the server, or the server’s to PostgreSQL.',
    fix: 'Reconnect. A write may have been applied: repeat it with the same operationId to be sure.',
    retriable: true,
  },
} as const satisfies Record<string, { code: number; meaning: string; fix: string; retriable?: true }>;

export type ErrorKind = keyof typeof errorKinds;

export interface Issue {
  /** A JSON Pointer into the params. */
  readonly path: string;
  readonly message: string;
}

export interface HolonErrorOptions {
  readonly fix?: string;
  readonly issues?: readonly Issue[];
  readonly details?: Readonly<Record<string, unknown>>;
  /** Stays in this process: it is never serialized. */
  readonly cause?: unknown;
}

/** The `error` member of a JSON-RPC reply. */
export interface WireError {
  readonly code: number;
  readonly message: string;
  readonly data: { readonly kind: ErrorKind; readonly retriable: boolean } & Omit<HolonErrorOptions, 'cause'>;
}

/** The one error class, whether a call was embedded or crossed a wire. Branch on `kind`. */
export class HolonError extends Error {
  override readonly name = 'HolonError';
  readonly kind: ErrorKind;
  readonly code: number;
  readonly retriable: boolean;
  readonly fix: string | undefined;
  readonly issues: readonly Issue[] | undefined;
  readonly details: Readonly<Record<string, unknown>> | undefined;

  constructor(kind: ErrorKind, message: string, options: HolonErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    // A newer server may send a kind that this table lacks.
    const known: { code: number; fix: string; retriable?: true } | undefined = errorKinds[kind];
    this.kind = kind;
    this.code = known?.code ?? errorKinds.internal_error.code;
    this.retriable = known?.retriable ?? false;
    this.fix = options.fix ?? known?.fix;
    this.issues = options.issues;
    this.details = options.details;
  }

  toJSON(): WireError {
    const { code, message, kind, retriable, fix, issues, details } = this;
    return { code, message, data: { kind, retriable, fix, issues, details } };
  }
}

/** Rebuilds the error that a peer sent, keeping kinds and codes that are new to this version. */
export function errorFromWire(error: { code: number; message: string; data?: unknown }): HolonError {
  const data = (error.data ?? {}) as Partial<WireError['data']>;
  const kinds = Object.keys(errorKinds) as ErrorKind[];
  const kind = data.kind ?? kinds.find((name) => errorKinds[name].code === error.code) ?? 'internal_error';
  const rebuilt = new HolonError(kind, error.message, data);
  return Object.assign(rebuilt, { code: error.code, retriable: data.retriable ?? rebuilt.retriable });
}

/** An exception's text may hold paths or secrets, so only the local `cause` keeps it. */
export function toHolonError(thrown: unknown): HolonError {
  if (thrown instanceof HolonError) return thrown;
  return new HolonError('internal_error', 'Internal error.', { cause: thrown });
}

export function invalidParam(path: string, message: string, fix?: string): HolonError {
  return new HolonError('invalid_params', `Invalid params: ${path || 'params'} ${message}.`, {
    issues: [{ path, message }],
    fix,
  });
}

export function cancelled(): HolonError {
  return new HolonError('cancelled', 'The call was cancelled.');
}

/** Keeps an error small however large the text that caused it. */
export function clip(text: string): string {
  return text.length > 130 ? `${text.slice(0, 128).toWellFormed()}…` : text;
}

export function quote(text: string): string {
  return JSON.stringify(clip(text));
}

export interface ErrorDefinition {
  readonly code: number;
  readonly meaning?: string;
  /** For an error that brings no better one. */
  readonly fix?: string;
  readonly retriable?: boolean;
  /** The schema of its `details`. */
  readonly details?: object;
}

export type ErrorTable = Readonly<Record<string, ErrorDefinition>>;

/** The ways in which a call of any protocol can fail. A protocol adds its own. */
export const generalErrors = {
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
    fix: 'Use a name that rpc.discover lists.',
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
  cancelled: {
    code: -32800,
    meaning: 'The caller cancelled the call.',
    fix: 'Call again if you still want the result.',
  },
  frame_too_large: {
    code: 1004,
    meaning: 'A request, or the reply to one, is over the frame limit.',
    fix: 'Split the request, or start the server with a larger --max-frame-bytes.',
  },
  busy: {
    code: 1006,
    meaning: 'The lock wait or a queue limit ran out. Nothing was applied.',
    fix: 'Wait a moment and call again.',
    retriable: true,
  },
  not_initialized: {
    code: -32002,
    meaning: 'The handshake has not succeeded yet.',
    fix: 'Make the handshake first.',
  },
  remote_auth_required: {
    code: 1001,
    meaning: 'A remote client brought no token.',
    fix: 'Call $/authenticate with {"token":"…"} before anything else.',
  },
  remote_auth_invalid: {
    code: 1002,
    meaning: 'The token is wrong or malformed, or the server has none.',
    fix: 'Use the bearer token that the server was started with.',
  },
  remote_forbidden: {
    code: 1003,
    meaning: 'The method is outside the remote scope.',
    fix: 'Use a token that has access to it.',
  },
  connection_lost: {
    code: -32097,
    meaning: 'The connection ended before the reply.',
    fix: 'Reconnect. A call that was sent may have taken effect.',
    retriable: true,
  },
  timed_out: {
    code: -32096,
    meaning: 'No reply came within the caller’s timeoutMs. The caller makes this error itself.',
    fix: 'The call was cancelled, but may have taken effect. Check before you repeat it.',
  },
  invalid_result: {
    code: -32095,
    meaning: 'A client answered a server’s call with a result that does not fit its schema.',
    fix: 'Correct the client’s handler.',
  },
} as const satisfies ErrorTable;

export interface Issue {
  /** A JSON Pointer into the params. */
  readonly path: string;
  readonly message: string;
}

export interface ErrorOptions {
  readonly fix?: string;
  readonly issues?: readonly Issue[];
  readonly details?: Readonly<Record<string, unknown>>;
  /** Stays in this process: it is never serialized. */
  readonly cause?: unknown;
}

/** The `error` member of a JSON-RPC reply. */
export interface WireError<Kind extends string = string> {
  readonly code: number;
  readonly message: string;
  readonly data: { readonly kind: Kind; readonly retriable: boolean } & Omit<ErrorOptions, 'cause'>;
}

/** The one error class, whether a call was embedded or crossed a wire. Branch on `kind`. */
export class RpcError<Kind extends string = string> extends Error {
  /** Programs test for this name, whichever protocol they serve. */
  override readonly name = 'HolonError';
  readonly kind: Kind;
  readonly code: number;
  readonly retriable: boolean;
  readonly fix: string | undefined;
  readonly issues: readonly Issue[] | undefined;
  readonly details: Readonly<Record<string, unknown>> | undefined;

  constructor(kind: Kind, message: string, options: ErrorOptions = {}, kinds: ErrorTable = generalErrors) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    // A newer server may send a kind that this table lacks.
    const known = Object.hasOwn(kinds, kind) ? kinds[kind] : undefined;
    this.kind = kind;
    this.code = known?.code ?? generalErrors.internal_error.code;
    this.retriable = known?.retriable ?? false;
    this.fix = options.fix ?? known?.fix;
    this.issues = options.issues;
    this.details = options.details;
  }

  toJSON(): WireError<Kind> {
    const { code, message, kind, retriable, fix, issues, details } = this;
    return { code, message, data: { kind, retriable, fix, issues, details } };
  }
}

export function connectionLost(message: string, options?: ErrorOptions): RpcError<'connection_lost'> {
  return new RpcError('connection_lost', message, options);
}

/** An exception's text may contain paths or secrets, so only the local `cause` keeps it. */
export function toRpcError(thrown: unknown): RpcError {
  if (thrown instanceof RpcError) return thrown;
  return new RpcError('internal_error', 'Internal error.', { cause: thrown });
}

export function invalidParam(path: string, message: string, fix?: string): RpcError<'invalid_params'> {
  return new RpcError('invalid_params', `Invalid params: ${path || 'params'} ${message}.`, {
    issues: [{ path, message }],
    fix,
  });
}

export function cancelled(): RpcError<'cancelled'> {
  return new RpcError('cancelled', 'The call was cancelled.');
}

/** Keeps an error small however large the text that caused it. */
export function clip(text: string): string {
  return text.length > 130 ? `${text.slice(0, 128).toWellFormed()}…` : text;
}

export function quote(text: string): string {
  return JSON.stringify(clip(text));
}

import {
  connectionLimits,
  isJsonObject,
  type JsonObject,
  type ParsedJson,
  parseJson,
  RpcError,
  stringifyJson,
  tooDeep,
} from '#rpc';

/** An id as the JSON text that goes back, so that no conversion can change it. */
export type IdText = string;

export const NO_ID: IdText = 'null';

export interface Request {
  /** A notification has none. */
  readonly id: IdText | undefined;
  readonly method: string;
  readonly params: unknown;
  readonly fault?: undefined;
  readonly reply?: undefined;
}

/** A client's answer to a call of the server. */
export interface Reply {
  readonly id: undefined;
  readonly reply: JsonObject;
  readonly fault?: undefined;
}

export interface Fault {
  readonly id: IdText;
  readonly fault: RpcError;
  readonly reply?: undefined;
}

export type Message = Request | Fault;
export type Incoming = Message | Reply;

/** Never throws: whatever is wrong with a frame, or with one member of a batch, becomes a `Fault`. */
export function readEnvelope(text: string): Message | Message[];
export function readEnvelope(text: string, takesReplies: boolean): Incoming | Incoming[];
export function readEnvelope(text: string, takesReplies = false): Incoming | Incoming[] {
  let parsed: ParsedJson;
  try {
    parsed = parseJson(text, true);
  } catch (error) {
    return { id: NO_ID, fault: notJson(text, error) };
  }
  const { value } = parsed;
  if (parsed.tooDeep) return { id: (isJsonObject(value) && idText(value.id)) || NO_ID, fault: tooDeep() };
  const read = takesReplies ? readMessageOrReply : readMessage;
  if (!Array.isArray(value)) return read(value);

  const { maxBatchSize } = connectionLimits;
  if (value.length >= 1 && value.length <= maxBatchSize) return value.map(read);
  return invalid(
    NO_ID,
    `A batch must have 1 to ${maxBatchSize} members, and this one has ${value.length}.`,
    'Send smaller batches, or plain requests without waiting for their replies.',
  );
}

function readMessageOrReply(value: unknown): Incoming {
  const isReply = isJsonObject(value) && !('method' in value) && ('result' in value || 'error' in value);
  return isReply ? { id: undefined, reply: value } : readMessage(value);
}

function readMessage(value: unknown): Message {
  if (!isJsonObject(value)) return invalid(NO_ID, 'A request must be a JSON object.');
  const id = idText(value.id);
  if (id === undefined && value.id !== undefined) {
    return invalid(NO_ID, '"id" must be a string, a number or null.');
  }
  const { jsonrpc, method, params = null } = value;
  if (jsonrpc !== '2.0') return invalid(id, '"jsonrpc" must be "2.0".');
  if (typeof method !== 'string') return invalid(id, '"method" must be a string.');
  if (typeof params !== 'object') return invalid(id, '"params" must be an object.');
  // Positional params are a well-formed request, so they are left for validation to refuse.
  const empty = params === null || (Array.isArray(params) && params.length === 0);
  return { id, method, params: empty ? {} : params };
}

export function idText(id: unknown): IdText | undefined {
  if (typeof id === 'number') return String(id);
  if (typeof id === 'symbol') return id.description;
  return typeof id === 'string' || id === null ? stringifyJson(id) : undefined;
}

function invalid(id: IdText | undefined, message: string, fix?: string): Fault {
  return { id: id ?? NO_ID, fault: new RpcError('invalid_request', message, { fix }) };
}

function notJson(text: string, error: unknown): RpcError {
  if (/^content-length:/i.test(text)) {
    return new RpcError('parse_error', 'This connection takes one JSON value per line, not headers.', {
      fix: 'Start the server with "holon transport stdio --framing headers".',
    });
  }
  // V8's own message quotes the input, which could be a token.
  const position = /at position (\d+)$|at position (\d+) \(/.exec(String(error));
  const where = position ? ` (at character ${position[1] ?? position[2]})` : '';
  return new RpcError('parse_error', `The frame is not valid JSON${where}.`);
}

export function isHttpRequestLine(text: string): boolean {
  return !text.startsWith('{') && /^[A-Z]{3,10} \S+ HTTP\/\d(\.\d)?$/.test(text);
}

export function notHttp(): Fault {
  const fault = new RpcError('parse_error', 'This port speaks JSON-RPC in lines, not HTTP.', {
    fix: 'Use "holon --connect tcp://HOST:PORT", or any client that writes one JSON-RPC request per line.',
  });
  return { id: NO_ID, fault };
}

import { RpcError, stringifyJson, type WireError } from '#rpc';
import { type Fault, type IdText, type Incoming, NO_ID } from './envelope.ts';

export function resultReply(id: IdText, result: unknown): string {
  return `{"jsonrpc":"2.0","id":${id},"result":${stringifyJson(result)}}`;
}

function reply(id: IdText, error: WireError): string {
  return `{"jsonrpc":"2.0","id":${id},"error":${stringifyJson(error)}}`;
}

/** An error that is too large loses its detail first, and its id only if that is what does not fit. */
export function errorReply(id: IdText, error: RpcError, maxBytes: number): string {
  const whole = error.toJSON();
  const text = reply(id, whole);
  if (fits(text, maxBytes)) return text;
  const { code, message, data } = whole;
  const { kind, retriable, fix = '', details } = data;
  const brief = reply(id, { code, message: shorten(message), data: { kind, retriable, fix: shorten(fix) } });
  const applied = kind === 'frame_too_large' && details?.applied === true;
  if (!applied && fits(brief, maxBytes)) return brief;
  const least = {
    code,
    message: kind,
    data: { kind, retriable, details: applied ? { applied } : undefined },
  };
  return reply(fits(reply(id, least), maxBytes) ? id : NO_ID, least);
}

function shorten(text: string): string {
  return text.slice(0, 120).toWellFormed();
}

/** The shortest form of any error, and its comma in a batch. */
const LEAST_ERROR_BYTES = 165;

export function leastReplyBytes(id: IdText | undefined): number {
  return id === undefined ? 0 : LEAST_ERROR_BYTES + Buffer.byteLength(id);
}

export function leastBatchBytes(messages: readonly Incoming[]): number {
  return messages.reduce((sum, { id }) => sum + leastReplyBytes(id), '[]'.length);
}

/** Refused before anything has run, since afterwards there would be no way to say what had. */
export function batchTooLarge(): Fault {
  const fault = new RpcError('invalid_request', 'This batch has more members than one frame can answer.', {
    fix: 'Send smaller batches, or start the server with a larger --max-frame-bytes.',
  });
  return { id: NO_ID, fault };
}

export function fits(text: string, maxBytes: number): boolean {
  // No UTF-16 unit takes more than three bytes, which settles nearly every case without counting.
  return text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes;
}

/** The call itself succeeded, and a caller who wrote something has to know that. */
export function replyTooLarge(inBatch: boolean): RpcError {
  return new RpcError('frame_too_large', 'The call ran, but its reply does not fit in the frame.', {
    fix: inBatch ? 'Send it outside a batch.' : 'Start the server with a larger --max-frame-bytes.',
    details: { applied: true },
  });
}

export function batchIsFull(): RpcError {
  return new RpcError('frame_too_large', 'The batch’s reply is full, so this read was not run.', {
    fix: 'Send it outside a batch.',
    details: { applied: false },
  });
}

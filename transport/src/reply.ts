import { escapeLineBreaks, HolonError, type WireError } from '#protocol';
import { type IdText, NO_ID } from './envelope.ts';

export function resultReply(id: IdText, result: unknown): string {
  return escapeLineBreaks(`{"jsonrpc":"2.0","id":${id},"result":${JSON.stringify(result) ?? 'null'}}`);
}

function reply(id: IdText, error: WireError): string {
  return escapeLineBreaks(`{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify(error)}}`);
}

/** An error that is too large loses its detail first, and its id only if that is what does not fit. */
export function errorReply(id: IdText, error: HolonError, maxBytes: number): string {
  const whole = error.toJSON();
  const text = reply(id, whole);
  if (fits(text, maxBytes)) return text;
  const { kind, retriable, fix } = whole.data;
  const brief = {
    code: whole.code,
    message: shorten(whole.message),
    data: { kind, retriable, fix: shorten(fix) },
  };
  const shorter = reply(id, brief);
  return fits(shorter, maxBytes) ? shorter : reply(NO_ID, brief);
}

function shorten(text = ''): string {
  return text.slice(0, 120).toWellFormed();
}

export function fits(text: string, maxBytes: number): boolean {
  // No UTF-16 unit takes more than three bytes, which settles nearly every case without counting.
  return text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes;
}

/** The call itself succeeded, and a caller who wrote something has to know that. */
export function replyTooLarge(): HolonError {
  return new HolonError('frame_too_large', 'The call ran, but its reply does not fit in the frame.', {
    fix: 'Send it outside a batch, or raise --max-frame-bytes.',
    details: { applied: true },
  });
}

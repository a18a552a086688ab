import { invalidParam, type ListParams } from '#protocol';
import type { Order, Range } from './keyset.ts';

/** A cursor names its list and its direction, so one that is used elsewhere is refused, not misread. */
export function encodeCursor(table: string, order: Order, seq: number): string {
  return Buffer.from(`${table} ${order} ${seq}`).toString('base64url');
}

export function rangeOf(table: string, { cursor, order, limit }: ListParams): Range {
  if (cursor === undefined) {
    return { beyond: order === 'desc' ? Number.MAX_SAFE_INTEGER : 0, order: order ?? 'asc', limit };
  }
  const [, from, direction, seq] = /^(\w+) (asc|desc) (\d{1,15})$/.exec(decode(cursor)) ?? [];
  if (from !== table) {
    throw invalidParam('/cursor', 'is not a cursor of this list', 'Pass the nextCursor of the page before.');
  }
  if (order !== undefined && order !== direction) {
    throw invalidParam('/cursor', `belongs to the order ${direction}`, 'Keep one order while you page.');
  }
  return { beyond: Number(seq), order: direction as Order, limit };
}

function decode(cursor: string): string {
  return Buffer.from(cursor, 'base64url').toString('latin1');
}

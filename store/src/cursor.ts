import { type HolonError, invalidParam, type ListParams } from '#protocol';
import type { Order, Range } from './keyset.ts';

/** A cursor names its list and its direction, so one that is used elsewhere is refused, not misread. */
export function encodeCursor(list: string, order: Order, last: number | string): string {
  return Buffer.from(`${list} ${order} ${last}`).toString('base64url');
}

/** Without a cursor there is no `last`. */
export function decodeCursor(list: string, { cursor, order }: ListParams): { order: Order; last?: string } {
  if (cursor === undefined) return { order: order ?? 'asc' };
  const [, from, direction, last] =
    /^(\w+) (asc|desc) (.*)$/s.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (from !== list) throw foreignCursor();
  if (order !== undefined && order !== direction) {
    throw invalidParam('/cursor', `belongs to the order ${direction}`, 'Keep one order while you page.');
  }
  return { order: direction as Order, last };
}

export function rangeOf(table: string, params: ListParams): Range {
  const { order, last } = decodeCursor(table, params);
  if (last !== undefined && !/^\d{1,15}$/.test(last)) throw foreignCursor();
  const start = order === 'desc' ? Number.MAX_SAFE_INTEGER : 0;
  return { beyond: Number(last ?? start), order, limit: params.limit };
}

function foreignCursor(): HolonError {
  return invalidParam('/cursor', 'is not a cursor of this list', 'Pass the nextCursor of the page before.');
}

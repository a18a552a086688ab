import { envelopeBytes, type Limits, type ListParams, type Page, wireBytes } from '#protocol';
import { decodeCursor, encodeCursor } from '#store';

/** Pages a list that is put together in memory. The cursor is the last item's key, so changes do not shift it. */
export function pageByKey<Item>(
  list: string,
  all: readonly Item[],
  keyOf: (item: Item) => string,
  params: ListParams,
  limits: Limits,
): Page<Item> {
  const { order, last: after } = decodeCursor(list, params);
  const precedes = (a: string, b: string): boolean => (order === 'asc' ? a < b : a > b);
  const rest = all
    .filter((item) => after === undefined || precedes(after, keyOf(item)))
    .sort((a, b) => (precedes(keyOf(a), keyOf(b)) ? -1 : 1));

  let room = limits.maxPageBytes - 2 * envelopeBytes;
  const items = rest
    .slice(0, params.limit ?? limits.defaultPageItems)
    .filter((item, index) => (room -= wireBytes(item) + 1) >= 0 || index === 0);
  const last = items.length < rest.length ? items.at(-1) : undefined;
  return {
    items,
    nextCursor: last === undefined ? null : encodeCursor(list, order, keyOf(last)),
  };
}

import { envelopeBytes, invalidParam, type Limits, type ListParams, type Page, wireBytes } from '#protocol';

/** Pages a list that is put together in memory. The cursor is the last item's key, so changes do not shift it. */
export function pageByKey<Item>(
  list: string,
  all: readonly Item[],
  keyOf: (item: Item) => string,
  params: ListParams,
  limits: Limits,
): Page<Item> {
  const [, from, direction, after] =
    /^(\w+) (asc|desc) (.*)$/s.exec(Buffer.from(params.cursor ?? '', 'base64url').toString()) ?? [];
  const order = params.order ?? direction ?? 'asc';
  if (params.cursor !== undefined && (from !== list || direction !== order)) {
    throw invalidParam(
      '/cursor',
      'is not a cursor of this list in this order',
      'Pass the nextCursor of the page before.',
    );
  }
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
    nextCursor:
      last === undefined ? null : Buffer.from(`${list} ${order} ${keyOf(last)}`).toString('base64url'),
  };
}

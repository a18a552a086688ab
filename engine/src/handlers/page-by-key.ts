import { type Awaitable, envelopeBytes, type Limits, type ListParams, type Page, wireBytes } from '#protocol';
import { decodeCursor, encodeCursor, type Order } from '#store';

/** What one page may read to make its items, which can be far more than they come to. */
const MAX_BYTES_READ = 128 * 1024 * 1024;

/** A list that is put together from several places. Only the entries of one page are loaded. */
export interface KeyedList<Entry, Item> {
  readonly name: string;
  /** At least the first `count` entries past the key `after`, in any order. Others do no harm. */
  entries(after: string | undefined, order: Order, count: number): Awaitable<readonly Entry[]>;
  keyOf(entry: Entry): string;
  load(entry: Entry): Promise<{ readonly item: Item; readonly bytesRead?: number }>;
}

/** The cursor is the last item's key, so changes do not shift it. */
export async function pageByKey<Entry, Item>(
  list: KeyedList<Entry, Item>,
  params: ListParams,
  limits: Limits,
): Promise<Page<Item>> {
  const { order, last: after } = decodeCursor(list.name, params);
  const limit = params.limit ?? limits.defaultPageItems;
  const precedes = (a: string, b: string): boolean => (order === 'asc' ? a < b : a > b);
  const rest = (await list.entries(after, order, limit + 1))
    .map((entry) => ({ entry, key: list.keyOf(entry) }))
    .filter(({ key }) => after === undefined || precedes(after, key))
    .sort((a, b) => (precedes(a.key, b.key) ? -1 : 1));

  const items: Item[] = [];
  let [room, readRoom] = [limits.maxPageBytes - 2 * envelopeBytes, MAX_BYTES_READ];
  for (const { entry } of rest.slice(0, limit)) {
    const { item, bytesRead = 0 } = await list.load(entry);
    if ((room -= wireBytes(item) + 1) < 0 && items.length > 0) break;
    items.push(item);
    if ((readRoom -= bytesRead) < 0) break;
  }
  const last = items.length < rest.length ? rest[items.length - 1] : undefined;
  return { items, nextCursor: last ? encodeCursor(list.name, order, last.key) : null };
}

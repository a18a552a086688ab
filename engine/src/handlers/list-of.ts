import type { ListParams, Page } from '#protocol';
import type { Filter, RecordTable } from '#store';
import type { Context } from './context.ts';

/** The handler of a list whose params are its filters. An id that names none of its `owners` is `not_found`. */
export function listOf<Dto extends { id: string }>(
  table: RecordTable<Dto>,
  owners: { readonly [Field in keyof Dto]?: Pick<RecordTable<never>, 'mustExist'> } = {},
): (params: NoInfer<Filter<Dto>> & ListParams, context: Context) => Promise<Page<Dto>> {
  return async ({ limit, cursor, order, ...filter }, context) => {
    for (const field in owners)
      await owners[field]?.mustExist(context, Reflect.get(filter, field) as string | undefined);
    return table.list(context, filter as Filter<Dto>, { limit, cursor, order });
  };
}

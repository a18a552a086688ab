/** The effect, params, result and errors of the commonest kinds of method, to spread into a definition. */
import * as Type from 'typebox';
import type { ErrorKind } from './errors.ts';
import { creationFields } from './fields.ts';
import { listFields, PageOf } from './paging.ts';

interface Shape<Does, Params extends Type.TProperties, Result> {
  readonly effect: Does;
  readonly params: Type.TObject<Params>;
  readonly result: Result;
  readonly errors: readonly ErrorKind[];
}

export function reads<Result, Params extends Type.TProperties>(
  result: Result,
  params: Params,
): Shape<'read', Params, Result> {
  return { effect: 'read', params: Type.Object(params), result, errors: ['not_found'] };
}

/** A filter that is an id may name nothing. */
export function lists<Item extends Type.TSchema, Filters extends Type.TProperties = {}>(
  item: Item,
  filters = {} as Filters,
): Shape<'read', Filters & typeof listFields, ReturnType<typeof PageOf<Item>>> {
  const hasId = Object.keys(filters).some((name) => name.endsWith('Id'));
  return { ...reads(PageOf(item), { ...filters, ...listFields }), errors: hasId ? ['not_found'] : [] };
}

export function creates<Result, Params extends Type.TProperties>(
  result: Result,
  params: Params,
): Shape<'write', Params & typeof creationFields, Result> {
  return { ...changes(result, { ...params, ...creationFields }), errors: ['not_found', 'conflict'] };
}

export function changes<Result, Params extends Type.TProperties>(
  result: Result,
  params: Params,
): Shape<'write', Params, Result> {
  return { effect: 'write', params: Type.Object(params), result, errors: ['not_found', 'invalid_state'] };
}

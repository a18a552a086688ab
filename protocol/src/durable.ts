import * as Type from 'typebox';
import { changesState, fieldsOf } from '#rpc';
import { Id } from './fields.ts';
import type { Method } from './method.ts';

/** A table as the runtime serves it: each `write` and `execute` also takes an `operationId`. */
export type Durable<Table> = {
  readonly [Name in keyof Table]: Table[Name] extends Method<
    infer Params,
    infer Result,
    infer Does extends 'write' | 'execute'
  >
    ? Method<Params & { operationId?: string }, Result, Does>
    : Table[Name] extends { readonly effect: 'write' | 'execute' }
      ? Table[Name] & { readonly example: { operationId?: string } }
      : Table[Name];
};

const operationId = Type.Optional(
  Id('Makes the call safe to repeat: a repeat returns the first result and changes nothing.'),
);

/** Only a server that stores receipts may offer `operationId`, so `method` does not add it by itself. */
export function durable(definition: Method): Method {
  if (!changesState(definition)) return definition;
  return {
    ...definition,
    params: { ...definition.params, properties: { ...fieldsOf(definition.params), operationId } },
    errors: [...new Set([...definition.errors, 'conflict' as const])],
  };
}

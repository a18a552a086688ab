import {
  errorFromPeer,
  type ErrorKind,
  errorKinds,
  errorSchema,
  type ErrorTable,
  faultIn,
  isJsonObject,
  type JsonObject,
  type JsonSchema,
  type WireError,
} from '#protocol';
import { Failure, show } from './failure.ts';
import type { Rules } from './rules.ts';

export function checkSchema(what: string, schema: JsonSchema, value: unknown): void {
  const fault = faultIn(schema, value);
  if (fault) throw new Failure(`The ${what} does not fit its schema: ${fault}.`);
}

const wireError = errorSchema();

/** What holds for every reply, whatever the case is about. `method` is that of its request, if known. */
export function checkReply(reply: unknown, method: string | undefined, { protocol, contract }: Rules): void {
  if (
    !isJsonObject(reply) ||
    reply.jsonrpc !== '2.0' ||
    !('id' in reply) ||
    'result' in reply === 'error' in reply
  )
    throw new Failure(
      `A reply needs "jsonrpc":"2.0", an id, and either a result or an error. Got ${show(reply)}.`,
    );
  const definition = protocol.methods.get(method ?? '');
  if ('result' in reply)
    return definition && checkSchema(`result of ${method}`, definition.result, reply.result);
  if (contract) return checkContractError(reply.error, protocol.errors ?? {});

  checkSchema('error', wireError, reply.error);
  const { code, data } = reply.error as WireError<ErrorKind>;
  const known: { code: number; retriable?: true } | undefined = errorKinds[data.kind];
  if (known && (known.code !== code || (known.retriable ?? false) !== data.retriable)) {
    throw new Failure(
      `The kind ${data.kind} has the code ${known.code}, and retriable ${known.retriable ?? false}.`,
    );
  }
  if (definition && isDomainError(data.kind) && !definition.errors.includes(data.kind)) {
    throw new Failure(`${method} answered ${data.kind}, which is not among its errors.`);
  }
}

function isDomainError(kind: ErrorKind): boolean {
  return errorKinds[kind]?.code > 2000;
}

/** A server that another library has made need send no `kind`. */
function checkContractError(error: unknown, errors: ErrorTable): void {
  const { code, message } = Object(error) as JsonObject;
  if (!Number.isInteger(code) || typeof message !== 'string')
    throw new Failure(`An error needs a whole number as its code, and a message. Got ${show(error)}.`);
  const { kind, details } = errorFromPeer(error, errors);
  const known = Object.hasOwn(errors, kind) && kind !== 'internal_error' ? errors[kind] : undefined;
  if (known && known.code !== code) throw new Failure(`The kind ${kind} has the code ${known.code}.`);
  if (known?.details) checkSchema(`details of ${kind}`, known.details, details);
}

import {
  compileReport,
  type ErrorKind,
  errorKinds,
  errorSchema,
  holonProtocol,
  isJsonObject,
  type JsonSchema,
  type Report,
  type WireError,
} from '#protocol';
import { Failure, show } from './failure.ts';

const reports = new Map<string, Report>();

function checkSchema(what: string, schema: () => JsonSchema, value: unknown): void {
  let report = reports.get(what);
  if (report === undefined) reports.set(what, (report = compileReport(schema(), 'first')));
  const [issue] = report(value);
  if (issue)
    throw new Failure(`The ${what} does not fit its schema: ${issue.path || 'it'} ${issue.message}.`);
}

/** What holds for every reply, whatever the case is about. `method` is that of its request, if known. */
export function checkReply(reply: unknown, method: string | undefined): void {
  if (
    !isJsonObject(reply) ||
    reply.jsonrpc !== '2.0' ||
    !('id' in reply) ||
    'result' in reply === 'error' in reply
  ) {
    throw new Failure(
      `A reply needs "jsonrpc":"2.0", an id, and either a result or an error. Got ${show(reply)}.`,
    );
  }
  const definition = holonProtocol.methods.get(method ?? '');
  if ('result' in reply)
    return definition && checkSchema(`result of ${method}`, () => definition.result, reply.result);

  checkSchema('error', errorSchema, reply.error);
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

/** `validateResults`: what a server sends is checked against the contract. A fault is the server's bug. */
import type { Call } from './dispatcher.ts';
import { type ErrorTable, RpcError } from './errors.ts';
import type { JsonSchema } from './json-schema.ts';
import { copyParams } from './json-value.ts';
import type { MethodDefinition } from './method.ts';
import type { RpcProtocol } from './protocol.ts';
import { faultIn, validateParams } from './validate-params.ts';

export function mustFit(schema: JsonSchema, value: unknown, what: string): void {
  // As JSON, since that is what the client will see.
  const fault = faultIn(schema, JSON.parse(JSON.stringify(value) ?? 'null'));
  if (fault) throw new TypeError(`${what} does not fit its schema: ${fault}.`);
}

export function checkResults<Own extends Call<unknown>>(
  errors: ErrorTable,
): (call: Own, next: () => unknown) => Promise<unknown> {
  return async ({ method, definition }: Own, next: () => unknown): Promise<unknown> => {
    let result: unknown;
    try {
      result = await next();
    } catch (error) {
      const schema = error instanceof RpcError ? errors[error.kind]?.details : undefined;
      if (schema)
        mustFit(
          schema,
          (error as RpcError).details,
          `The details of ${(error as RpcError).kind} from "${method}"`,
        );
      throw error;
    }
    if (!definition.isNotification) mustFit(definition.result, result, `The result of "${method}"`);
    return result;
  };
}

/** The mistakes in a contract that show when its schemas are compiled. */
export function schemaFaults(
  protocol: RpcProtocol,
  methods: Iterable<readonly [string, MethodDefinition]>,
): string[] {
  const faults: string[] = [];
  function attempt(what: string, check: () => unknown): void {
    try {
      check();
    } catch (error) {
      const { message } = error as Error;
      faults.push(
        error instanceof RpcError
          ? `${what} has an example that is refused. Correct it. ${message}`
          : `${what} has a schema that cannot be used (${message}). Correct it.`,
      );
    }
  }
  for (const [name, definition] of methods) {
    attempt(`"${name}"`, () => validateParams(name, definition, copyParams(definition.example)));
    if (protocol.validatesResults || protocol.clientMethods?.has(name))
      attempt(`"${name}"`, () =>
        [definition.result, definition.yields ?? {}].map((schema) => faultIn(schema, null)),
      );
  }
  for (const [kind, { details }] of Object.entries(protocol.errors ?? {}))
    if (details && protocol.validatesResults)
      attempt(`The error kind "${kind}"`, () => faultIn(details, null));
  return faults;
}

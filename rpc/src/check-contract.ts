/** The mistakes in a contract that show without compiling its schemas. */
import { type Contract, tableOf } from './contract.ts';
import { type ErrorTable, generalErrors } from './errors.ts';
import { isJsonObject } from './json-value.ts';
import { changesState, type MethodDefinition } from './method.ts';
import { defaultCancel } from './protocol.ts';

/** What an entry point gives every contract. */
export interface Defaults {
  readonly errors: ErrorTable;
  /** These take only reads. */
  readonly scopes: readonly string[];
  /** The methods of the default handshake. */
  readonly methods: readonly string[];
}

const EFFECTS = ['read', 'write', 'execute'];
const RESERVED = ['$/stream', '$/credit', '$/authenticate'];

/** Names every mistake with its fix, so that one round of changes is enough. */
export function refuseContract({ name }: Pick<Contract, 'name'>, faults: readonly string[]): void {
  if (faults.length > 0)
    throw new TypeError(`The contract "${name}" has mistakes:\n- ${faults.join('\n- ')}`);
}

export function contractFaults(contract: Contract, defaults: Defaults): string[] {
  const { name, version, methods, clientMethods, errors = {}, handshake, scopes = [], cancel } = contract;
  const faults: string[] = [];
  if (typeof name !== 'string' || typeof version !== 'string')
    faults.push('It needs a name and a version, as text.');
  if (!isJsonObject(methods))
    faults.push('It needs methods: an object of method() and notification() by name.');
  if (cancel !== undefined && typeof cancel?.method !== 'string')
    faults.push('cancel needs a method: the name of the notification.');
  if (cancel && RESERVED.includes(cancel.method))
    faults.push(`cancel cannot be "${cancel.method}", which the library uses. Choose another name.`);
  if (![undefined, 'refuse', 'allow'].includes(contract.unknownFields))
    faults.push("unknownFields must be 'refuse' or 'allow'.");
  if (handshake !== undefined && handshake !== false && !isJsonObject(handshake))
    faults.push('handshake must be false, or { method }.');
  if (!Array.isArray(scopes)) return [...faults, 'scopes must be a list of names.'];
  const opener = handshake ? tableOf(methods)[handshake.method] : undefined;
  if (handshake && (opener === undefined || opener.isNotification || opener.yields))
    faults.push(
      `The handshake "${handshake.method}" is not a plain method of the contract. Name one, or use handshake: false.`,
    );
  if (opener?.effect === 'execute')
    faults.push(
      'The handshake cannot have the effect execute, which lets later requests pass it. Use write.',
    );
  for (const scope of scopes.filter((one) => defaults.scopes.includes(one)))
    faults.push(`The scope "${scope}" is built in. Take it out of scopes.`);

  const codes = new Map(
    Object.entries(generalErrors).map(([kind, { code }]): [number, string] => [code, kind]),
  );
  for (const [kind, definition] of Object.entries(errors as ErrorTable)) {
    const code = definition?.code;
    if (kind in generalErrors) faults.push(`The error kind "${kind}" is built in. Choose another name.`);
    else if (!Number.isInteger(code))
      faults.push(`The error kind "${kind}" needs a whole number as its code.`);
    else if (codes.has(code))
      faults.push(`The error kind "${kind}" has the code of "${codes.get(code)}". Choose another.`);
    else codes.set(code, kind);
  }

  for (const [table, isClients] of [
    [methods, false],
    [clientMethods, true],
  ] as const)
    for (const [method, definition] of Object.entries(tableOf(table))) {
      const fault =
        nameFault(method, isClients) ?? shapeFault(definition, isClients) ?? referenceFault(definition);
      if (fault) faults.push(`"${method}" ${fault}`);
    }
  return faults;

  function nameFault(method: string, isClients: boolean): string | undefined {
    const isBuiltIn = !isClients && handshake === undefined && defaults.methods.includes(method);
    const isTaken =
      isBuiltIn ||
      method.startsWith('rpc.') ||
      [...RESERVED, (cancel ?? defaultCancel).method].includes(method);
    return isTaken ? 'is a name that the library uses. Choose another.' : undefined;
  }

  function referenceFault(definition: MethodDefinition): string | undefined {
    const { remoteScope: scope, effect, beforeInitialize } = definition;
    const unknown = definition.errors.find((kind) => !Object.hasOwn({ ...defaults.errors, ...errors }, kind));
    if (unknown !== undefined) return `lists the error kind "${unknown}". Add that to the contract's errors.`;
    if (beforeInitialize && changesState(definition))
      return `has the effect ${effect}, so it cannot have beforeInitialize.`;
    if (scope === undefined || scopes.includes(scope)) return undefined;
    if (!defaults.scopes.includes(scope))
      return `is in the scope "${scope}". Add that to the contract's scopes.`;
    return changesState(definition)
      ? `has the effect ${effect}, and the scope "${scope}" takes only reads. Declare a scope of your own.`
      : undefined;
  }
}

function shapeFault(definition: MethodDefinition | undefined, isClients: boolean): string | undefined {
  if (typeof definition?.errors === 'string') return 'needs its errors in a list.';
  if (!Array.isArray(definition?.errors))
    return 'is not a definition. Wrap it in method() or notification().';
  const { effect, params, result, yields, summary, example } = definition;
  if (typeof summary !== 'string') return 'needs a summary: one sentence on what it does.';
  if (!EFFECTS.includes(effect)) return `needs an effect: one of ${EFFECTS.join(', ')}.`;
  if (!isJsonObject(params) || params.type !== 'object') return 'needs params that are a Type.Object(…).';
  if (!isJsonObject(result)) return 'needs a result schema. Use Type.Null() for none, or notification().';
  if (![undefined, 'local', 'always'].includes(definition.beforeInitialize))
    return "needs 'local' or 'always' as its beforeInitialize.";
  if (!isJsonObject(example)) return 'needs an example of its params.';
  if (yields !== undefined && (isClients || definition.isNotification || !isJsonObject(yields)))
    return 'cannot have these yields. Only a method that the client calls streams, and yields is the schema of one item.';
  return undefined;
}

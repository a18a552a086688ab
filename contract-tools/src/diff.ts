import { defaultCancel, type DescribedMethod, type DescribedProtocol, paramsSchema } from '#protocol';
import { compareSchemas, type Differences } from './compare-schemas.ts';
import { type ContractSource, readSource } from './source.ts';

export interface ContractChange {
  readonly message: string;
  /** Who, if written against the old contract, may fail with a peer of the new one. */
  readonly breaks: 'client' | 'server' | null;
}

type Party = NonNullable<ContractChange['breaks']>;

/** Every difference between two contracts that shows on the wire, with the breaks first. */
export function diffContracts(before: ContractSource, after: ContractSource): ContractChange[] {
  const [old, now] = [readSource(before), readSource(after)];
  const changes = new Map<string, ContractChange>();
  function note(breaks: Party | null, ...messages: string[]): void {
    for (const message of messages)
      if (!changes.get(message)?.breaks) changes.set(message, { message, breaks });
  }
  function noteAll(party: Party, { breaks, additions }: Differences): void {
    note(party, ...breaks);
    note(null, ...additions);
  }

  for (const [table, caller] of [
    ['methods', 'client'],
    ['clientMethods', 'server'],
  ] as const) {
    for (const [name, was] of old[table]) {
      const is = now[table].get(name);
      if (is === undefined) {
        note(caller, `${name} was removed`);
        continue;
      }
      if (formOf(was) !== formOf(is)) note('client', `${name} was ${formOf(was)}, and is now ${formOf(is)}`);
      if (was.isPositional && is.isPositional && !orderOf(is).startsWith(orderOf(was)))
        note('client', `${name} changed the order of its params`);
      for (const policy of ['effect', 'remoteScope', 'beforeInitialize'] as const)
        if (was[policy] !== is[policy])
          note(
            was[policy] === undefined ? null : caller,
            `${name} changed its ${policy} to ${is[policy] ?? 'none'}`,
          );
      noteAll(caller, compareSchemas('taken', `${name} params`, paramsSchema(was), paramsSchema(is)));
      noteAll(caller, compareSchemas('given', `${name} result`, was.result, is.result));
      if (was.yields && is.yields)
        noteAll(caller, compareSchemas('given', `${name} item`, was.yields, is.yields));
      if (table === 'clientMethods') {
        // Here an old client is the one that gets the params, and whose result is checked.
        note('client', ...compareSchemas('given', `${name} params`, was.params, is.params).breaks);
        note('client', ...compareSchemas('taken', `${name} result`, was.result, is.result).breaks);
      }
      note(
        null,
        ...is.errors
          .filter((kind) => !was.errors.includes(kind))
          .map((kind) => `${name} may now fail with ${kind}`),
      );
    }
    note(
      null,
      ...[...now[table].keys()].filter((name) => !old[table].has(name)).map((name) => `${name} is new`),
    );
  }

  for (const [kind, was] of Object.entries(old.errors)) {
    const is = now.errors[kind];
    if (is?.code !== was.code) note('client', `The error ${kind} lost its code ${was.code}`);
    else noteAll('client', compareSchemas('given', `${kind} details`, was.details ?? {}, is.details ?? {}));
  }
  note(
    null,
    ...Object.keys(now.errors)
      .filter((kind) => !Object.hasOwn(old.errors, kind))
      .map((kind) => `The error ${kind} is new`),
  );
  const settings = ({
    handshake,
    cancel = defaultCancel,
  }: DescribedProtocol): Record<string, string | undefined> => ({
    handshake: JSON.stringify(handshake),
    'cancel notification': `${cancel.method} ${cancel.idField ?? 'id'}`,
  });
  for (const [name, value] of Object.entries(settings(old)))
    if (value !== settings(now)[name]) note('client', `The ${name} has changed`);
  return [...changes.values()].sort((a, b) => Number(b.breaks !== null) - Number(a.breaks !== null));
}

function formOf({ isNotification, yields, isPositional }: DescribedMethod): string {
  return `a ${isNotification ? 'notification' : yields ? 'stream' : 'request'}${isPositional ? ' with params by position' : ''}`;
}

function orderOf({ params }: DescribedMethod): string {
  return Object.keys(params.properties ?? {})
    .map((name) => JSON.stringify(name))
    .join('');
}

import type { Command } from 'commander';
import { harmless } from '#contract-tools';
import type { Handshake, RuntimeStatus } from '#protocol';
import type { Invocation } from '../invocation.ts';
import { clientInfo, withTarget } from '../target.ts';
import { withStateDir } from './host.ts';

export function addInitialize(program: Command, invocation: Invocation): void {
  invocation.command(
    program,
    'initialize',
    'Create the database if need be, and make it ready.',
    (command) => {
      command.action(() =>
        withTarget(invocation, { create: true }, async (target) => {
          const handshake =
            target.handshake ??
            ((await target.call('runtime/initialize', { clientKind: 'cli', clientInfo })) as Handshake);
          const database = target.path ?? null;
          const next = database ? [invocation.suggest('goal', 'create', '--title', 'My first goal')] : [];
          await invocation.output.result({ ...handshake, database }, next, () =>
            database
              ? `Ready: ${harmless(database)}\nNext: ${harmless(next.join())}`
              : `Connected, with ${handshake.access} access.`,
          );
        }),
      );
    },
  );
}

export function addStatus(program: Command, invocation: Invocation): void {
  invocation.command(
    program,
    'status',
    'Show the database’s path, health and open work. Creates nothing.',
    (command) => {
      withStateDir(command).action(({ stateDir }: { stateDir?: string }) =>
        withTarget(invocation, { create: false }, async (target) => {
          const { output } = invocation;
          const { hostFaults, StateFolder } = await import('#host');
          const folder = invocation.stateDir(stateDir);
          const host = target.path && folder ? new StateFolder(folder).hostOf(target.path) : null;
          const [status, ofHost] = await Promise.all([
            target.call('runtime/status') as Promise<RuntimeStatus>,
            host ? hostFaults(host) : [],
          ]);
          const degradedReasons = [...new Set([...status.degradedReasons, ...ofHost])];
          const data = {
            database: target.path ?? null,
            ...status,
            degraded: degradedReasons.length > 0,
            degradedReasons,
            host,
          };
          const local = status.initialized
            ? invocation.suggest('goal', 'list')
            : invocation.suggest('initialize');
          await output.result(data, target.path ? [local] : [], async () => {
            const { describeRecord } = await import('../describe.ts');
            const hint = target.path && !status.initialized ? `\nNext: ${harmless(local)}` : '';
            return (
              describeRecord({ ...data, database: target.path ?? invocation.options.connect }, output) + hint
            );
          });
        }),
      );
    },
  );
}

export function addCopy(program: Command, invocation: Invocation): void {
  invocation.command(
    program,
    'copy',
    'Copy the database into an empty one, on SQLite or PostgreSQL.',
    (command) => {
      command
        .requiredOption('--to <database>', 'A postgres:// URL, or the path of a new file.')
        .action(async ({ to }: { to: string }) => (await import('./copy.ts')).copy(to, invocation));
    },
  );
}

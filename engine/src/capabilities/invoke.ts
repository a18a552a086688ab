import { resolve } from 'node:path';
import {
  copyParams,
  HolonError,
  invalidParam,
  type JsonObject,
  quote,
  type Reason,
  settleJson,
  type Trust,
  untilCancelled,
} from '#protocol';
import { goals, trustsOfGoal, workspaces } from '#store';
import { lowestTrust } from '../approvals/policy.ts';
import { failed } from '../capabilities/capability.ts';
import { issuesAgainst } from '../capabilities/schemas.ts';
import type { AdapterContext, Context, Execution, RegisteredCapability } from '../handlers/context.ts';
import { secretsOf } from './secrets.ts';

/** What a goal gives the capabilities that run for it. */
export interface ExecutionScope {
  readonly goalId: string | null;
  readonly root: string;
  /** The lowest of its turns': whatever an agent does afterwards may stem from any of them. */
  readonly trust: Trust;
}

export interface GoalScope extends ExecutionScope {
  /** The one that has `root`, if its workspace names one. */
  readonly machine: string | null;
}

export async function scopeOf(context: Context, goalId: string | undefined): Promise<GoalScope> {
  const { workingDirectory } = context.services;
  if (goalId === undefined)
    return { goalId: null, root: workingDirectory, trust: 'trusted-operator', machine: null };
  const workspaceId = await goals.readField(context, goalId, 'workspaceId');
  const workspace = workspaceId === null ? undefined : await workspaces.read(context, workspaceId);
  const turns = await trustsOfGoal(context.tx, { goalId });
  return {
    goalId,
    root: resolve(workingDirectory, workspace?.root ?? '.'),
    machine: workspace?.machine ?? null,
    trust: lowestTrust(turns.map(({ trust }) => trust)),
  };
}

export function machineOf({ services }: Pick<Context, 'services'>): string | null {
  return services.configuration.machine.value;
}

/** Why this process may not do work that is tied to a machine. Empty if it may. */
export function machineReasons(context: Context, machine: string | null): Reason[] {
  if (machine === null || machine === machineOf(context)) return [];
  return [
    { kind: 'other-machine', message: `It runs only in a process whose HOLON_MACHINE is ${quote(machine)}.` },
  ];
}

export interface Invocation extends Pick<AdapterContext, 'signal' | 'keep' | 'owner'> {
  readonly capability: RegisteredCapability;
  readonly input: unknown;
  readonly scope: ExecutionScope;
  readonly dryRun: boolean;
  /** The input as a plan or a definition has it. Only that may name secrets, and never a model or a step's output. */
  readonly inputTemplate?: unknown;
}

/** Keeps what an error says of itself, as a worker's report does. */
function asFailure(thrown: unknown): HolonError {
  const message = thrown instanceof Error ? thrown.message : String(thrown);
  const { kind, retriable } = Object(thrown) as JsonObject;
  if (typeof kind !== 'string' && retriable !== false) return failed(message);
  const details = {
    kind: typeof kind === 'string' ? kind.slice(0, 100) : undefined,
    retriable: retriable !== false,
  };
  return new HolonError('capability_failed', message, { details });
}

/** Runs a capability outside any transaction. Its output and its errors come back with secrets masked. */
export async function invoke(invocation: Invocation, execution: Execution): Promise<unknown> {
  const { capability, scope, signal } = invocation;
  const secrets = secretsOf(execution.services);
  const storable = (value: unknown): unknown =>
    secrets.mask((settleJson(copyParams({ value })) as JsonObject).value ?? null);
  try {
    const input = secrets.resolve(invocation.input ?? {}, invocation.inputTemplate);
    const [wrong] = issuesAgainst(capability.inputSchema, input);
    if (wrong)
      throw invalidParam(
        `/input${wrong.path}`,
        wrong.message,
        `See the inputSchema of ${capability.key} in the catalog.`,
      );

    const adapter = invocation.dryRun ? capability.dryRun : capability.run;
    const keep = (summary: string, data: unknown): Promise<void> =>
      invocation.keep(secrets.mask(summary), storable(data));
    const context = { signal, root: scope.root, goalId: scope.goalId, keep };
    // Holon's own adapters stop when told to, and report how far they got. Another's may never return.
    const output = await (capability.source === 'embedder'
      ? untilCancelled(signal, () => adapter?.(input as never, context as never))
      : adapter?.(input as never, { ...context, execution, owner: invocation.owner }));
    const [unfit] =
      capability.source === 'embedder' && !invocation.dryRun
        ? issuesAgainst(capability.outputSchema ?? {}, output)
        : [];
    if (unfit)
      throw failed(
        `The output of ${capability.key} is not as declared: ${unfit.path || 'it'} ${unfit.message}.`,
        output,
      );
    return storable(output);
  } catch (thrown) {
    const error = thrown instanceof HolonError ? thrown : asFailure(thrown);
    const { message, fix, issues, details } = storable({
      ...error.toJSON().data,
      message: error.message,
    }) as HolonError;
    throw new HolonError(error.kind, message, { fix, issues, details });
  }
}

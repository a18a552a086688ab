/** A plan's step is executed under an attempt, which is stored before it starts and holds its lease. */
import { DEFAULT_LEASE_MS } from '#protocol';
import { type Attempt, attempts, runs } from '#store';
import { isRepeatable } from '../../capabilities/catalog.ts';
import type { Context } from '../../context.ts';
import { workTopic } from '../../execution/announce.ts';
import type { Lease, Task } from '../../execution/step-executor.ts';
import { later } from '../../utc.ts';

export interface PlanTask extends Task {
  readonly owner: Task['owner'] & { readonly runId: string };
  readonly setting: Task['setting'] & { readonly goalId: string };
  /** A dry run has none, because it does not count. */
  readonly attempt?: Attempt;
}

export function startAttempt(
  context: Context,
  { id, owner, setting, capability }: PlanTask,
): Promise<Attempt> {
  return attempts.insert(context, {
    id: context.stamp({}).id,
    goalId: setting.goalId,
    runId: owner.runId,
    stepId: id,
    status: 'running',
    capability: capability.key,
    idempotent: isRepeatable(capability),
    leaseExpiresAt: later(context.now, DEFAULT_LEASE_MS),
    createdAt: context.now,
  });
}

export function leaseOn(task: PlanTask): Lease {
  async function hold(context: Context, renew: boolean): Promise<boolean> {
    const attempt = task.attempt && (await attempts.read(context, task.attempt.id));
    if (attempt && attempt.status !== 'running') return false;
    if ((await runs.readField(context, task.owner.runId, 'status')) === 'cancelled') return false;
    if (attempt && renew)
      await attempts.update(context, attempt, { leaseExpiresAt: later(context.now, DEFAULT_LEASE_MS) });
    return true;
  }
  return { ms: DEFAULT_LEASE_MS, topic: workTopic(task.setting.goalId), hold };
}

/** A plan's step is executed under an attempt, which is stored before it starts and holds its lease. */
import {
  CLOCK_TOLERANCE_MS,
  type Context,
  isRepeatable,
  later,
  type Lease,
  type Task,
  workTopic,
} from '#engine';
import { DEFAULT_LEASE_MS } from '#protocol';
import { type Attempt, attempts, Deadline, runs } from '#store';

export interface PlanTask extends Task {
  readonly owner: Task['owner'] & { readonly runId: string };
  readonly scope: Task['scope'] & { readonly goalId: string };
  /** A dry run has none, because it does not count. */
  readonly attempt?: Attempt;
}

export function startAttempt(context: Context, { id, owner, scope, capability }: PlanTask): Promise<Attempt> {
  return attempts.insert(context, {
    id: context.stamp({}).id,
    goalId: scope.goalId,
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
  return { ms: DEFAULT_LEASE_MS, topic: workTopic(task.scope.goalId), hold };
}

export async function correctAttempt(context: Context): Promise<true | undefined> {
  const leaseExpiresAt = later(context.now, DEFAULT_LEASE_MS);
  const ahead = new Deadline(later(leaseExpiresAt, CLOCK_TOLERANCE_MS), false);
  const attempt = await attempts.newest(context, { status: 'running', leaseExpiresAt: ahead });
  if (attempt === undefined) return true;
  await attempts.update(context, attempt, { leaseExpiresAt });
  return undefined;
}

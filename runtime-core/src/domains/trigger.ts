/** What starts or moves a workflow from outside, through the host: schedules and callbacks. */
import { HolonError, invalidParam, type Schedule, type TriggerMethods } from '#protocol';
import { callbacks, facts, goals, schedules, workflowDefinitions, workflowRuns } from '#store';
import type { Context, DomainHandlers } from '../context.ts';
import { DUE_TOPIC } from '../execution/announce.ts';
import { settingOf } from '../execution/invoke.ts';
import { policyToKeep } from '../execution/policy.ts';
import { sha256 } from '../sha256.ts';
import { later } from '../utc.ts';
import { Flow } from './workflow/flow.ts';
import { checkValue } from './workflow/input.ts';
import { createRun, requireOpen } from './workflow/run.ts';
import { workflowStepHandlers } from './workflow/step.ts';

/** Until a host has said where it listens. */
const DEFAULT_HOST_URL = 'http://127.0.0.1:8765';

export const triggerHandlers: DomainHandlers<TriggerMethods> = {
  async 'schedule/create'(params, context) {
    const { definitionId, cron, timeZone = 'UTC', input = null } = params;
    checkValue(input, '/input');
    const nextRunAt = await nextTick({ cron, timeZone }, context.now);
    if (nextRunAt === null) throw invalidParam('/cron', 'names no time that will come');
    await workflowDefinitions.mustExist(context, definitionId);
    const { goalId, root } = await settingOf(context, params.goalId);
    const policy = policyToKeep(context.services.configuration.policy);
    const { id, ...stamp } = context.stamp(params);
    context.tx.announce(DUE_TOPIC);
    return schedules.insert(context, {
      id,
      definitionId,
      cron,
      timeZone,
      nextRunAt,
      lastWorkflowRunId: null,
      goalId,
      root,
      policy,
      input,
      ...stamp,
    });
  },

  'schedule/list': (paging, context) => schedules.list(context, {}, paging),

  async 'schedule/delete'({ id }, context) {
    const schedule = await schedules.salvage(context, id);
    await schedules.delete(context, id);
    return schedule;
  },

  async 'callback/create'(params, context) {
    const { workflowRunId, eventType, expiresInMs } = params;
    requireOpen(await Flow.load(context, workflowRunId));
    const token = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString('hex');
    const expiresAt = expiresInMs === undefined ? null : later(context.now, expiresInMs);
    const { id, ...stamp } = context.stamp(params);
    const callback = { id, status: 'active', workflowRunId, eventType, expiresAt, ...stamp } as const;
    await callbacks.insert(context, { ...callback, tokenHash: sha256(token) });
    context.receipt = { ...callback, url: null, token: null };
    return {
      ...callback,
      url: `${(await facts.get(context.tx, 'hostUrl')) ?? DEFAULT_HOST_URL}/callbacks/${token}`,
      token,
    };
  },

  async 'callback/list'({ workflowRunId, status, ...paging }, context) {
    await workflowRuns.mustExist(context, workflowRunId);
    const page = await callbacks.list(context, { workflowRunId, status }, paging);
    return { ...page, items: page.items.map(({ tokenHash: _, ...callback }) => callback) };
  },

  async 'callback/deliver'({ token, payload }, context) {
    const callback = await callbacks.find(context, { tokenHash: sha256(token) });
    if (callback === undefined)
      throw new HolonError('not_found', 'There is no such callback.', {
        fix: 'Use the whole URL that callback/create returned.',
      });
    const state =
      callback.status === 'active' && callback.expiresAt !== null && callback.expiresAt <= context.now
        ? 'expired'
        : callback.status;
    if (state !== 'active') {
      throw new HolonError('invalid_state', `The callback is ${state}.`, {
        fix: 'Ask for a new one.',
        details: { state, allowed: ['active'] },
      });
    }
    const event = { type: callback.eventType, ...(payload !== undefined && { payload }) };
    return workflowStepHandlers['workflow-run/deliver-wait-event'](
      { id: callback.workflowRunId, event, trust: 'untrusted-external' },
      context,
    );
  },

  async 'callback/revoke'({ id }, context) {
    const { tokenHash: _, ...callback } = await callbacks.update(context, await callbacks.read(context, id), {
      status: 'revoked',
    });
    return callback;
  },
};

export async function nextTick(
  { cron, timeZone }: Pick<Schedule, 'cron' | 'timeZone'>,
  after: string,
): Promise<string | null> {
  try {
    new Intl.DateTimeFormat('en', { timeZone }).format(0);
  } catch {
    throw invalidParam('/timeZone', 'is not a time zone', 'Give an IANA name, such as Europe/Lisbon.');
  }
  const { Cron } = await import('croner');
  try {
    // The library would take it for one date.
    if (cron.includes(':')) throw new Error('it has a colon');
    return new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.toISOString() ?? null;
  } catch (error) {
    const why = (error as Error).message.replace(/^\w+: /, '').slice(0, 200);
    throw invalidParam(
      '/cron',
      `is not a cron pattern (${why})`,
      'Give minute, hour, day, month and weekday, like "0 3 * * *".',
    );
  }
}

/** The run and the next tick commit together, so each tick starts one run however many hosts there are. */
export async function tick(context: Context, id: string): Promise<void> {
  const schedule = await schedules.find(context, { id });
  if (!schedule?.nextRunAt || schedule.nextRunAt > context.now) return;
  const { definitionId, input, goalId, root, policy, nextRunAt: scheduledAt } = schedule;
  const params = {
    definitionId,
    input,
    goalId: goalId ?? undefined,
    trust: 'trusted-system',
    metadata: { scheduleId: id, scheduledAt },
  } as const;
  const wanted = goalId === null || (await goals.readField(context, goalId, 'status')) === 'active';
  const lastWorkflowRunId = wanted
    ? (await createRun(params, context, { root, policy })).run.id
    : schedule.lastWorkflowRunId;
  await schedules.update(context, schedule, {
    nextRunAt: await nextTick(schedule, context.now),
    lastWorkflowRunId,
  });
}

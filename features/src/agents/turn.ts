/** One prompt to an agent that is ready for it: its updates, its permission requests, its budgets and its end. */
import { secretsOf } from '#engine';
import {
  clip,
  type ExecutionApproval,
  HolonError,
  type JsonObject,
  MAX_PLAN_STEPS,
  quote,
  type WorkStatus,
} from '#protocol';
import { object } from '../history/index.ts';
import type { AgentListener, AgentProcess } from './agent-process.ts';
import type { Modes } from './modes.ts';
import type { AgentRuntime, ConversationOptions } from './options.ts';
import { answer, ask, asPlanStep, changesFiles, decisionOn, effectOf } from './permissions.ts';
import type { Place, Recorder, ToolCall } from './recorder.ts';

/** How long an agent has to honour a cancel before it is killed. */
const CANCEL_GRACE_MS = 3000;
const BY_STOP_REASON = new Map<unknown, WorkStatus>([
  ['end_turn', 'completed'],
  ['refusal', 'failed'],
  ['cancelled', 'interrupted'],
  ['max_tokens', 'interrupted'],
  ['max_turn_requests', 'interrupted'],
]);

export interface Ending {
  readonly status: WorkStatus;
  readonly stopReason: string;
  readonly error?: HolonError;
  readonly usage?: JsonObject;
  /** The draft in which a dry run has staged what it declined. */
  readonly planId?: string;
}

export class AgentTurn implements AgentListener {
  readonly #runtime: AgentRuntime;
  readonly #options: ConversationOptions;
  readonly #place: Place;
  readonly #recorder: Recorder;
  readonly #modes: Modes;
  /** Why a dry run turned out not to be one. */
  #breach: string | undefined;
  /** Its reason is why Holon stopped the turn. */
  readonly #stopped = new AbortController();
  readonly #asking = new Set<Promise<unknown>>();
  /** Whether the agent has shown any sign of taking up the prompt. */
  heard = false;
  readonly #declined: ToolCall[] = [];
  #waiting = 0;
  #leftMs: number;
  #clock: { timer: NodeJS.Timeout; since: number } | undefined;

  constructor(
    runtime: AgentRuntime,
    options: ConversationOptions,
    place: Place,
    recorder: Recorder,
    modes: Modes,
  ) {
    this.#modes = modes;
    this.#runtime = runtime;
    this.#options = options;
    this.#place = place;
    this.#recorder = recorder;
    this.#leftMs = options.maxDurationMs ?? Number.POSITIVE_INFINITY;
  }

  async run(
    agent: AgentProcess,
    sessionId: string,
    texts: readonly string[],
    signal: AbortSignal,
  ): Promise<Ending> {
    const stopped = this.#stopped.signal;
    const cancel = (): void => this.#stopped.abort('cancelled');
    let grace: NodeJS.Timeout | undefined;
    const tell = (): void => {
      agent.notify('session/cancel', { sessionId });
      grace = setTimeout(() => void agent.stop(0), CANCEL_GRACE_MS);
    };
    signal.addEventListener('abort', cancel);
    stopped.addEventListener('abort', tell);
    agent.listener = this;
    this.#runClock();
    const prompting = agent.request('session/prompt', {
      sessionId,
      prompt: texts.map((text) => ({ type: 'text', text })),
    });
    if (signal.aborted) cancel();
    const ending = await prompting.then(
      ({ stopReason, usage }): Ending => ({
        status: BY_STOP_REASON.get(stopReason) ?? 'incomplete',
        stopReason: String(stopReason).slice(0, 100),
        usage: object(usage),
      }),
      (error: unknown): Ending =>
        error instanceof HolonError
          ? { status: 'incomplete', stopReason: 'agent-died', error }
          : { status: 'failed', stopReason: 'error', error: refusalOf(error) },
    );
    const reason = stopped.reason as string | undefined;
    agent.listener = undefined;
    signal.removeEventListener('abort', cancel);
    stopped.removeEventListener('abort', tell);
    clearTimeout(grace);
    this.#stopped.abort();
    await Promise.allSettled(this.#asking);
    this.#stopClock();
    // Only an agent that has answered is known to have stopped its calls.
    await this.#recorder.end(reason && !ending.error ? 'cancelled' : 'unknown');
    return {
      ...ending,
      ...(reason && { status: 'interrupted', stopReason: reason, error: undefined }),
      ...(this.#breach &&
        misconduct('not-a-dry-run', `This was no dry run, so it was stopped. ${this.#breach}`)),
      ...(this.#recorder.defied[0] && defiance(this.#recorder.defied[0])),
      planId: await this.#stage(),
    };
  }

  async update(update: JsonObject): Promise<void> {
    this.heard = true;
    const call = await this.#recorder.take(update);
    const { dryRun, show } = this.#options;
    if (this.#modes.isLeftBy(update)) {
      const text = `The agent has changed to its mode ${quote(this.#modes.current ?? '')}, in which it may act without asking.`;
      if (dryRun) this.#breach ??= text;
      else show?.({ type: 'note', text });
    }
    if (dryRun && update.status === 'completed' && call && call.refused === undefined && changesFiles(call))
      this.#breach ??= `The agent reports a change that it did not ask about: ${clip(call.title || call.name)}`;
    this.#checkLimits();
  }

  permission(request: JsonObject): Promise<unknown> {
    // One that cannot be stored whole, for its size or a full disk, is a no.
    const asking = this.#decide(request)
      .catch((error: unknown) => {
        this.#options.show?.({
          type: 'note',
          text: `A request was declined, since it could not be stored. ${(error as Error).message}`,
        });
        return answer(request, 'reject');
      })
      .finally(() => this.#asking.delete(asking));
    this.#asking.add(asking);
    return asking;
  }

  #checkLimits(): void {
    if (this.#recorder.toolCalls > (this.#options.maxToolCalls ?? Number.POSITIVE_INFINITY))
      this.#stopped.abort('max-tool-calls');
    if (this.#breach) this.#stopped.abort('not-a-dry-run');
    if (this.#recorder.fault) this.#stopped.abort('cannot-record');
  }

  async #decide(request: JsonObject): Promise<unknown> {
    this.heard = true;
    const call = this.#recorder.toolCall(object(request.toolCall));
    this.#checkLimits();
    if (this.#stopped.signal.aborted) return answer(request, 'cancel');
    call.refused = true;
    if (this.#options.dryRun && effectOf(call) !== 'read-only') {
      this.#declined.push(call);
      return answer(request, 'reject');
    }
    await this.#recorder.flush();
    const approval = await ask(this.#runtime, call, this.#place.goalId, this.#options);
    const status = approval.status === 'pending' ? await this.#awaitPerson(approval, call) : approval.status;
    const reply = answer(
      request,
      status === 'approved' ? 'allow' : status === 'cancelled' ? 'cancel' : 'reject',
    );
    call.refused = status === 'rejected';
    if (status === 'approved' && reply.outcome.outcome === 'cancelled')
      this.#options.show?.({
        type: 'note',
        text: 'The agent offers no way to allow this only once, so it was not allowed.',
      });
    return reply;
  }

  async #awaitPerson(approval: ExecutionApproval, call: ToolCall): Promise<ExecutionApproval['status']> {
    const setStatus = (status: WorkStatus): Promise<unknown> =>
      this.#runtime.call('turn/set-status', { id: this.#place.turnId, status }).catch(() => {});
    this.#stopClock();
    if (this.#waiting++ === 0) await setStatus('waiting');
    this.#options.approval?.(approval, call);
    const status = await decisionOn(this.#runtime, approval.id, this.#stopped.signal);
    this.#options.approval?.({ ...approval, status }, call);
    if (--this.#waiting === 0) {
      this.#runClock();
      await setStatus('running');
    }
    return status;
  }

  #runClock(): void {
    if (this.#leftMs < 2 ** 31)
      this.#clock = {
        timer: setTimeout(() => this.#stopped.abort('max-duration'), this.#leftMs),
        since: performance.now(),
      };
  }

  #stopClock(): void {
    if (this.#clock === undefined) return;
    clearTimeout(this.#clock.timer);
    this.#leftMs -= performance.now() - this.#clock.since;
    this.#clock = undefined;
  }

  async #stage(): Promise<string | undefined> {
    const undone = this.#declined.filter((call) => !this.#recorder.defied.includes(call));
    if (undone.length === 0) return undefined;
    const steps = secretsOf(this.#runtime.services).mask(undone.slice(0, MAX_PLAN_STEPS).map(asPlanStep));
    return (
      await this.#runtime.call('plan/create', {
        goalId: this.#place.goalId,
        title: 'What the agent would have done',
        steps,
      })
    ).id;
  }
}

function defiance({ title, name }: ToolCall): Ending {
  return misconduct('ignored-refusal', `The agent reports doing what was declined: ${clip(title || name)}`);
}

function misconduct(stopReason: string, message: string): Ending {
  const fix = 'Check what it changed. Holon can refuse an agent, and cannot restrain one.';
  return { status: 'failed', stopReason, error: new HolonError('capability_failed', message, { fix }) };
}

const AUTH_REQUIRED = -32_000;

export function refusalOf(error: unknown, logins: readonly string[] = []): HolonError {
  if (error instanceof HolonError) return error;
  const { code, message, data } = error as { code?: number; message?: string; data?: unknown };
  const said = `${message}${data ? ` ${JSON.stringify(data)}` : ''}`.slice(0, 1000).toWellFormed();
  if (code !== AUTH_REQUIRED)
    return new HolonError('capability_failed', `The agent refused: ${said}`, {
      fix: 'See the agent’s own log or documentation.',
    });
  const ways = logins.length > 0 ? ` It offers: ${logins.join('; ')}.` : '';
  return new HolonError('blocked', `The agent wants you to log in: ${said}`, {
    fix: `Log in with the agent’s own command, or set its API key, and try again.${ways}`,
    details: { reasons: [{ kind: 'agent-login', message: said }] },
  });
}

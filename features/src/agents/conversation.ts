/** A goal's turns with one agent, which is started when it is first needed and again if it has died. */
import { hostname } from 'node:os';
import { blocked, secretsOf, sha256 } from '#engine';
import { HolonError, holonProtocol, type JsonObject, quote, type Turn } from '#protocol';
import { count, list, name, object } from '../history/index.ts';
import { takeSteering } from '../sessions/index.ts';
import { AgentProcess } from './agent-process.ts';
import { Modes } from './modes.ts';
import type { AgentRuntime, ConversationOptions } from './options.ts';
import { withdraw } from './permissions.ts';
import { type Place, Recorder } from './recorder.ts';
import { AgentTurn, type Ending, refusalOf } from './turn.ts';

/** Long enough for `npx` to fetch an agent. */
const START_MS = 60_000;
const SESSION_EVENT = 'acp.session';

export interface TurnResult extends Place, Omit<Ending, 'usage'> {
  readonly output: string;
  readonly toolCalls: number;
}

export class Conversation {
  readonly #runtime: AgentRuntime;
  readonly #options: ConversationOptions;
  #agent: AgentProcess | undefined;
  #sessionId = '';
  #model: string | undefined;
  #modes = new Modes({});

  constructor(runtime: AgentRuntime, options: ConversationOptions) {
    this.#runtime = runtime;
    this.#options = options;
  }

  /** Whatever the agent does, the turn ends with a status that is true. An empty text carries only the steering. */
  async prompt(text: string, trigger: Turn['trigger'], signal: AbortSignal): Promise<TurnResult> {
    const { call, write, services } = this.#runtime;
    const { goalId, trust, argv, resumes = true, show = () => {} } = this.#options;
    await this.#closeAbandoned();
    const secrets = secretsOf(services);
    const metadata = { pid: process.pid, host: hostname() };
    const { id: turnId } = await call('turn/start', {
      goalId,
      input: secrets.mask(text),
      trigger,
      trust,
      metadata,
    });
    const place = { goalId, turnId };
    const recorder = new Recorder(call, place, secrets, show);
    let ending: Ending = { status: 'incomplete', stopReason: 'no-agent' };
    try {
      if (argv) {
        const agent = await this.#ready(argv, recorder, signal);
        if (await this.#modes.selectAsking(agent, this.#sessionId)) this.#showMode();
        const steering = resumes ? await write((context) => takeSteering(context, goalId, turnId)) : [];
        const turn = new AgentTurn(this.#runtime, this.#options, place, recorder, this.#modes);
        const texts = text ? [...steering, text] : steering;
        // Another console on this goal may have taken the steering first.
        ending =
          texts.length > 0
            ? await turn.run(agent, this.#sessionId, texts, signal)
            : { status: 'completed', stopReason: 'nothing-to-send' };
        if (ending.stopReason === 'error' && !turn.heard)
          for (const refused of steering) await call('steering/queue', { goalId, text: refused });
        if (agent.noise > 0)
          show({
            type: 'note',
            text: `Ignored ${agent.noise} lines on the agent’s stdout that were not ACP.`,
          });
        agent.noise = 0;
        await this.#recordModel(place, ending.usage ?? {});
      }
    } catch (error) {
      await this.close(0);
      ending = signal.aborted
        ? { status: 'interrupted', stopReason: 'cancelled' }
        : { status: 'failed', stopReason: 'error', error: refusalOf(error) };
    }
    const { usage: _, ...result } = ending;
    if (result.error) recorder.event('error', { text: secrets.mask(result.error.message) });
    await recorder.end('unknown');
    await call('turn/set-status', {
      id: turnId,
      status: result.status,
      output: recorder.output || undefined,
    });
    if (recorder.fault) throw recorder.fault;
    return { ...place, ...result, output: recorder.output, toolCalls: recorder.toolCalls };
  }

  async close(patienceMs?: number): Promise<void> {
    await this.#agent?.stop(patienceMs);
  }

  async #ready(argv: readonly string[], recorder: Recorder, signal: AbortSignal): Promise<AgentProcess> {
    if (this.#agent?.alive) return this.#agent;
    signal.throwIfAborted();
    const agent = (this.#agent = await AgentProcess.start(argv, this.#options.cwd, this.#runtime.services));
    const limitMs = Math.min(START_MS, Math.max(5000, this.#options.maxDurationMs ?? START_MS));
    let late = false;
    const giveUp = (): void => void agent.stop(0);
    const timer = setTimeout(() => ((late = true), giveUp()), limitMs);
    signal.addEventListener('abort', giveUp);
    let logins: string[] = [];
    try {
      const clientInfo = { name: 'holon', version: holonProtocol.version };
      const greeting = await agent.request('initialize', {
        protocolVersion: 1,
        clientInfo,
        clientCapabilities: {},
      });
      if (greeting.protocolVersion !== 1)
        throw new HolonError(
          'unsupported_version',
          `The agent speaks ACP ${count(greeting.protocolVersion)}, and Holon speaks 1.`,
          { fix: 'Use a version of it that speaks ACP 1.' },
        );
      logins = list(greeting.authMethods).flatMap(
        (method) => name(object(method).description) ?? name(object(method).name) ?? [],
      );
      await this.#openSession(
        agent,
        JSON.stringify(argv),
        object(greeting.agentCapabilities).loadSession === true,
        recorder,
      );
      await this.#enterAskingMode(agent);
      return agent;
    } catch (error) {
      if (!late) throw refusalOf(error, logins);
      throw new HolonError('capability_failed', `The agent did not answer within ${limitMs} ms.`, {
        fix: 'Check that the command starts it in its ACP mode.',
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', giveUp);
    }
  }

  /** While an agent loads a session it replays that, and nothing listens yet, since the goal has it all already. */
  async #openSession(
    agent: AgentProcess,
    command: string,
    canLoad: boolean,
    recorder: Recorder,
  ): Promise<void> {
    const { goalId, cwd, resumes = true, show } = this.#options;
    const setting = { cwd, mcpServers: [] };
    const agentKey = sha256(command).slice(0, 16);
    let earlier: unknown;
    for (let afterSeq: number | undefined = 0; resumes && afterSeq !== undefined; ) {
      const page: { items: { payload: JsonObject }[]; hasMore: boolean; lastSeq: number } =
        await this.#runtime.call('session-event/list', { goalId, kinds: [SESSION_EVENT], afterSeq });
      earlier =
        page.items.findLast(({ payload }) => payload.agentKey === agentKey)?.payload.sessionId ?? earlier;
      afterSeq = page.hasMore ? page.lastSeq : undefined;
    }
    const loaded =
      canLoad && earlier
        ? await agent.request('session/load', { ...setting, sessionId: earlier }).catch(() => undefined)
        : undefined;
    const session = loaded ?? (await agent.request('session/new', setting));
    this.#sessionId = String(loaded ? earlier : session.sessionId);
    const option = list(session.configOptions)
      .map(object)
      .find(({ category }) => category === 'model');
    this.#model = name(option?.currentValue) ?? name(object(session.models).currentModelId);
    this.#modes = new Modes(session);
    if (!loaded) recorder.event(SESSION_EVENT, { agentKey, sessionId: this.#sessionId });
    if (earlier && !loaded)
      show?.({
        type: 'note',
        text: 'The agent could not load its earlier session, so it does not remember this goal’s turns.',
      });
  }

  /** Holon can gate only what the agent asks about, and some agents start in a mode that seldom asks. */
  async #enterAskingMode(agent: AgentProcess): Promise<void> {
    const { available, asking } = this.#modes;
    if (this.#options.dryRun && asking === undefined && available.length > 0) {
      const message = `This cannot be a dry run: Holon knows none of the agent’s modes (${available.join(', ')}) as one in which it asks before it acts.`;
      throw blocked(
        [{ kind: 'no-asking-mode', message }],
        'Nothing was sent to it. Use another agent, or leave out --dry-run and work on a copy.',
      );
    }
    await this.#modes.selectAsking(agent, this.#sessionId);
    this.#showMode();
  }

  #showMode(): void {
    const { asking, current } = this.#modes;
    const { dryRun, show } = this.#options;
    const unsure =
      current === undefined
        ? 'The agent has no modes, so it may act without asking.'
        : `The agent is in its mode ${quote(current)}, in which it may act without asking.`;
    const caveat = dryRun ? ' This cannot be a true dry run: only what it asks about is declined.' : '';
    show?.({
      type: 'note',
      text:
        asking === undefined
          ? unsure + caveat
          : `The agent is in its mode ${quote(asking)}, in which it asks before it acts.`,
    });
  }

  /** ACP does not show single model calls, so this stands for all those of the turn. */
  async #recordModel(place: Place, usage: JsonObject): Promise<void> {
    const [input, output, cacheRead, cacheWrite, reasoning] = [
      'inputTokens',
      'outputTokens',
      'cachedReadTokens',
      'cachedWriteTokens',
      'thoughtTokens',
    ].map((field) => count(usage[field]) ?? undefined);
    if (this.#model === undefined && input === undefined) return;
    // Agents differ on whether the input includes the cache. Their total says which.
    const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
    const apart = input !== undefined && (count(usage.totalTokens) ?? 0) >= input + (output ?? 0) + cached;
    const tokens =
      input === undefined
        ? undefined
        : { input: input + (apart ? cached : 0), output, cacheRead, cacheWrite, reasoning };
    await this.#runtime.call('model-routing/record', {
      ...place,
      requestedModel: this.#model,
      usage: tokens,
    });
  }

  /** A console that was killed could not end its turn, nor take back its question. */
  async #closeAbandoned(): Promise<void> {
    const { call } = this.#runtime;
    const { goalId } = this.#options;
    const [last] = (await call('turn/list', { goalId, order: 'desc', limit: 1 })).items;
    const { pid, host } = last?.metadata ?? {};
    if (last?.endedAt !== null || host !== hostname() || typeof pid !== 'number' || isRunning(pid)) return;
    await call('turn/set-status', { id: last.id, status: 'incomplete' });
    for (const { id, tool, stepKey } of (await call('execution-approval/list', { goalId, status: 'pending' }))
      .items)
      if (tool.startsWith('agent/') && stepKey === null) await withdraw(this.#runtime, id);
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** An agent's modes, which decide how much it asks before it acts. */
import type { JsonObject } from '#protocol';
import { list, name, object } from '../history/index.ts';
import type { AgentProcess } from './agent-process.ts';

/**
 * ACP does not say what a mode means, so these are known by their ids, the strictest first. In Codex `read-only`
 * is the one that asks, and in Claude Code and Gemini CLI `default` is. A plan mode would not try to act at all.
 */
const ASKING_MODES = ['read-only', 'ask', 'default'];

/** The modes of one session. An agent may offer them as modes, as a configuration option, or as both. */
export class Modes {
  /** Their ids. Empty if the agent has none. */
  readonly available: readonly string[];
  readonly asking: string | undefined;
  #current: string | undefined;
  readonly #optionId: string | undefined;

  constructor(session: JsonObject) {
    const modes = object(session.modes);
    const ids = list(modes.availableModes).flatMap((mode) => name(object(mode).id) ?? []);
    const option = ids.length > 0 ? undefined : modeOption(session);
    // An option's choices may come in groups.
    const choices = list(option?.options).flatMap((choice) => [choice, ...list(object(choice).options)]);
    this.available = [...ids, ...choices.flatMap((choice) => name(object(choice).value) ?? [])];
    this.asking = ASKING_MODES.find((id) => this.available.includes(id));
    this.#current = name(option ? option.currentValue : modes.currentModeId);
    this.#optionId = name(option?.id);
  }

  get current(): string | undefined {
    return this.#current;
  }

  /** Returns whether it had to change. */
  async selectAsking(agent: AgentProcess, sessionId: string): Promise<boolean> {
    const { asking } = this;
    if (asking === undefined || asking === this.#current) return false;
    await (this.#optionId === undefined
      ? agent.request('session/set_mode', { sessionId, modeId: asking })
      : agent.request('session/set_config_option', { sessionId, configId: this.#optionId, value: asking }));
    this.#current = asking;
    return true;
  }

  /** Takes any update. Returns whether with this one the agent has left the mode in which it asks. */
  isLeftBy(update: JsonObject): boolean {
    const next =
      update.sessionUpdate === 'current_mode_update'
        ? name(update.currentModeId)
        : update.sessionUpdate === 'config_option_update'
          ? name(modeOption(update)?.currentValue)
          : undefined;
    if (next === undefined || next === this.#current) return false;
    const wasAsking = this.#current === this.asking;
    this.#current = next;
    return wasAsking;
  }
}

function modeOption({ configOptions }: JsonObject): JsonObject | undefined {
  return list(configOptions)
    .map(object)
    .find(({ category }) => category === 'mode');
}

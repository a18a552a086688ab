/** Builders of transcripts in the formats of Claude Code and Codex, for tests and benchmarks. */
import type { JsonObject } from '#protocol';

const START = Date.parse('2026-03-02T09:00:00Z');

export function jsonl(records: readonly (JsonObject | string)[]): string {
  return records
    .map((record) => `${typeof record === 'string' ? record : JSON.stringify(record)}\n`)
    .join('');
}

export class ClaudeCodeFile {
  readonly records: JsonObject[] = [];
  readonly #envelope: JsonObject;
  readonly #name: string;

  constructor(sessionId: string, agentId?: string) {
    this.#envelope = {
      isSidechain: agentId !== undefined,
      cwd: '/home/dev/shop',
      sessionId,
      version: '2.1.42',
      agentId,
    };
    this.#name = agentId ?? sessionId;
  }

  add(type: string, fields: JsonObject): this {
    const at = this.records.length;
    const timestamp = new Date(START + at * 1000).toISOString();
    this.records.push({
      parentUuid: null,
      ...this.#envelope,
      type,
      ...fields,
      uuid: `${this.#name}-${at}`,
      timestamp,
    });
    return this;
  }

  user(content: unknown, fields?: JsonObject): this {
    return this.add('user', { message: { role: 'user', content }, ...fields });
  }

  /** One line for each block, with the output count growing to 50 and 110 input tokens on each. */
  assistant(id: string, blocks: readonly JsonObject[], message?: JsonObject): this {
    blocks.forEach((block, index) => {
      const usage = {
        input_tokens: 10,
        cache_read_input_tokens: 90,
        cache_creation_input_tokens: 10,
        output_tokens: index === blocks.length - 1 ? 50 : 1,
      };
      this.add('assistant', {
        message: { id, model: 'claude-large', role: 'assistant', content: [block], usage, ...message },
      });
    });
    return this;
  }

  /** A model call that uses one tool, and the tool's result. */
  tool(id: string, name: string, input: unknown, result: JsonObject, toolUseResult?: unknown): this {
    this.assistant(`msg_${id}`, [
      { type: 'thinking', thinking: 'Let me see, é漢🙂.' },
      { type: 'tool_use', id, name, input },
    ]);
    return this.user([{ type: 'tool_result', tool_use_id: id, ...result }], { toolUseResult });
  }

  says(id: string, text: string, message?: JsonObject): this {
    return this.assistant(id, [{ type: 'text', text }], message);
  }
}

export class CodexFile {
  readonly records: JsonObject[] = [];
  #total = 0;

  constructor(id: string, meta?: JsonObject) {
    this.add('session_meta', { id, cwd: '/home/dev/shop', model_provider: 'openai', source: 'cli', ...meta });
  }

  add(type: string, payload: JsonObject): this {
    this.records.push({
      timestamp: new Date(START + this.records.length * 1000).toISOString(),
      type,
      payload,
    });
    return this;
  }

  event(type: string, fields?: JsonObject): this {
    return this.add('event_msg', { type, ...fields });
  }

  prompt(message: string, turn?: string): this {
    if (turn) this.event('task_started', { turn_id: turn });
    this.add('response_item', {
      type: 'message',
      role: 'user',
      content: [{ type: 'input_text', text: message }],
    });
    return this.event('user_message', { message }).add('turn_context', { model: 'gpt-large' });
  }

  /** One model call of 100 input and 10 output tokens, written twice. */
  tokens(): this {
    const usage = (calls: number): JsonObject => ({
      input_tokens: 100 * calls,
      cached_input_tokens: 60 * calls,
      output_tokens: 10 * calls,
    });
    const info = { total_token_usage: usage(++this.#total), last_token_usage: usage(1) };
    return this.event('token_count', { info }).event('token_count', { info });
  }

  tool(id: string, name: string, input: unknown, output: string): this {
    this.add('response_item', {
      type: 'function_call',
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    }).tokens();
    return this.add('response_item', { type: 'function_call_output', call_id: id, output });
  }
}

import { isUtf8 } from 'node:buffer';
import type { Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { defaultLimits, isJsonObject, type JsonObject } from '#protocol';
import type { ConnectionSpec } from './case-format.ts';
import { checkReply } from './check-reply.ts';
import { Failure, show, type Transcript } from './failure.ts';
import type { Mailbox } from './mailbox.ts';

/** Makes calls and returns JSON-RPC replies, whether or not a wire lies between. */
export interface Peer {
  call(method: string, params: unknown): Promise<JsonObject>;
}

export interface Received {
  readonly text: string;
  readonly value: unknown;
}

/** The runner's own raw client. It can send anything, and checks everything that comes back. */
export class Wire implements Peer {
  readonly #name: string;
  readonly #spec: ConnectionSpec;
  readonly #output: Writable;
  readonly #frames: Mailbox<Buffer>;
  readonly #transcript: Transcript;
  /** So that each result can be checked against its own method's schema. */
  readonly #methodsById = new Map<string, string>();
  #calls = 0;

  constructor(
    name: string,
    spec: ConnectionSpec,
    output: Writable,
    frames: Mailbox<Buffer>,
    transcript: Transcript,
  ) {
    this.#name = name;
    this.#spec = spec;
    this.#output = output;
    this.#frames = frames;
    this.#transcript = transcript;
  }

  get hasUnread(): boolean {
    return this.#frames.size > 0;
  }

  async call(method: string, params: unknown): Promise<JsonObject> {
    const id = `call-${++this.#calls}`;
    this.send([{ id, method, params }]);
    const { value } = await this.receive();
    if (isJsonObject(value) && value.id === id) return value;
    throw new Failure(`Expected the reply to ${id} (${method}), got ${show(value)}.`);
  }

  /** Frames the messages, adding `"jsonrpc":"2.0"` to each request, and sends them in one write. */
  send(messages: readonly unknown[]): void {
    const complete = (message: unknown): unknown =>
      Array.isArray(message)
        ? message.map(complete)
        : isJsonObject(message)
          ? { jsonrpc: '2.0', ...message }
          : message;
    const frames = messages.map((message) => {
      const json = JSON.stringify(complete(message));
      this.#note(json);
      return this.#spec.framing ? `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}` : `${json}\n`;
    });
    this.#output.write(frames.join(''));
  }

  async sendRaw(bytes: Buffer, chunkBytes = bytes.length): Promise<void> {
    for (const line of bytes.toString().split('\n')) if (line !== '') this.#note(line);
    for (let start = 0; start < bytes.length; start += chunkBytes) {
      this.#output.write(bytes.subarray(start, start + chunkBytes));
      await nextTurn();
    }
  }

  end(): void {
    this.#transcript.add(this.#name, '!!', 'end of input');
    this.#output.end();
  }

  async receive(): Promise<Received> {
    const received = await this.receiveOrEnd();
    if (received === undefined) throw new Failure('The connection ended while a reply was due.');
    return received;
  }

  async receiveOrEnd(): Promise<Received | undefined> {
    const bytes = await this.#frames.take();
    if (bytes === undefined) return undefined;
    const text = bytes.toString();
    this.#transcript.add(this.#name, '<-', text);
    const value = this.#parse(bytes, text);
    for (const reply of Array.isArray(value) && value.length > 0 ? value : [value]) {
      checkReply(reply, this.#methodsById.get(JSON.stringify((reply as JsonObject | null)?.id)));
    }
    return { text, value };
  }

  #parse(bytes: Buffer, text: string): unknown {
    const token = this.#spec.token?.trim();
    if (token && text.includes(token)) throw new Failure('A reply holds the token.');
    const { args = [] } = this.#spec;
    const flag = args.indexOf('--max-frame-bytes');
    if (bytes.length > (flag === -1 ? defaultLimits.maxFrameBytes : Number(args[flag + 1])))
      throw new Failure(`A reply of ${bytes.length} bytes is over the frame limit.`);
    if (!isUtf8(bytes)) throw new Failure('A reply is not UTF-8.');
    if (/[\r\u2028\u2029\u0085]/.test(text))
      throw new Failure('A reply holds a raw CR, U+2028, U+2029 or U+0085.');
    try {
      return JSON.parse(text);
    } catch {
      throw new Failure(`Only frames may be written, and this is not JSON: ${show(text)}.`);
    }
  }

  #note(text: string): void {
    this.#transcript.add(this.#name, '->', text);
    try {
      for (const request of [JSON.parse(text.replace(/^\ufeff/, ''))].flat()) {
        if (typeof request.method === 'string')
          this.#methodsById.set(JSON.stringify(request.id), request.method);
      }
    } catch {
      // Many cases send what is not a request, on purpose.
    }
  }
}

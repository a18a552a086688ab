import type { Readable, Writable } from 'node:stream';
import {
  CancellationTokenSource,
  createMessageConnection,
  type Disposable,
  type MessageConnection,
  NullLogger,
  ResponseError,
} from 'vscode-jsonrpc/node';
import {
  cancelled,
  defaultLimits,
  errorFromWire,
  errorKinds,
  type Handshake,
  HolonError,
  type InitializeParams,
  protocolVersion,
  wireBytes,
} from '#protocol';
import { JsonlMessageReader } from '../framing/jsonl-message-reader.ts';
import { JsonlMessageWriter } from '../framing/jsonl-message-writer.ts';

/** `{"jsonrpc":"2.0","id":…,"method":"…","params":…}` around the name and the params, with the longest id. */
const REQUEST_OVERHEAD_BYTES = 64;

/** Whatever carries a client's bytes: a child process, a socket or a pair of streams. */
export interface Streams {
  readonly input: Readable;
  readonly output: Writable;
  /** Resolves once nothing of it is left open, with the error for calls that went unanswered. */
  readonly closed: Promise<HolonError>;
  /** Called after the output has ended. `patient` gives the peer time to answer and leave by itself. */
  release(patient: boolean): void;
}

/** Leaves the output's own closing alone: a peer that has stopped reading may still have replies on the way. */
class RequestWriter extends JsonlMessageWriter {
  protected override fireClose(): void {}
}

/** One connection to a server. It settles every request, whatever becomes of that connection. */
export class Link {
  readonly #streams: Streams;
  readonly #connection: MessageConnection;
  #maxFrameBytes = defaultLimits.maxFrameBytes;
  #ended = false;
  #fault: HolonError | undefined;

  private constructor(streams: Streams) {
    this.#streams = streams;
    const reader = new JsonlMessageReader(streams.input);
    // It logs an error when a reply has no id, and then nobody can tell which call is left hanging.
    const logger = { ...NullLogger, error: (message: string) => this.#abandon(lost(message)) };
    // Any bound makes it hand over replies as they arrive, instead of one for each turn of the event loop.
    this.#connection = createMessageConnection(reader, new RequestWriter(streams.output), logger, {
      maxParallelism: 1,
    });
    this.#connection.onClose(() => this.#abandon(undefined));
    this.#connection.listen();
  }

  static async open(
    streams: Streams,
    params: InitializeParams,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<{ link: Link; handshake: Handshake }> {
    const link = new Link(streams);
    const giveUp = (): void => link.#abandon(lost('The client was closed while it connected.'));
    const timer = setTimeout(() => link.#abandon(noHandshake(timeoutMs)), timeoutMs);
    signal?.addEventListener('abort', giveUp);
    try {
      const handshake = (await link.request('runtime/initialize', {
        protocolVersion,
        ...params,
      })) as Handshake;
      link.#maxFrameBytes = handshake.limits?.maxFrameBytes ?? defaultLimits.maxFrameBytes;
      return { link, handshake };
    } catch (error) {
      await link.close();
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    }
  }

  get ended(): boolean {
    return this.#ended;
  }

  async request(name: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
    if (signal?.aborted) throw cancelled();
    if (this.#ended) throw await this.#whyEnded();
    // The server could only refuse it without an id, and this call would never hear of it.
    const bytes = wireBytes(params) + wireBytes(name) + REQUEST_OVERHEAD_BYTES;
    if (bytes > this.#maxFrameBytes) {
      const maxFrameBytes = this.#maxFrameBytes;
      throw new HolonError(
        'frame_too_large',
        `The request has ${bytes} bytes; the limit is ${maxFrameBytes}.`,
        {
          details: { maxFrameBytes },
        },
      );
    }
    const cancellation = signal && cancellationOf(signal);
    try {
      const rest = cancellation ? [params, cancellation.token] : [params];
      return await this.#connection.sendRequest(name, ...rest);
    } catch (error) {
      throw isAnswer(error) ? errorFromWire(error) : await this.#whyEnded();
    } finally {
      cancellation?.dispose();
    }
  }

  /** Ends the input of the server, which answers what it has and leaves. */
  async close(): Promise<void> {
    if (!this.#ended) {
      this.#ended = true;
      this.#connection.end();
      this.#streams.release(true);
    }
    await this.#streams.closed;
    this.#connection.dispose();
  }

  #abandon(fault: HolonError | undefined): void {
    this.#fault ??= fault;
    if (!this.#ended || fault) {
      this.#connection.end();
      this.#streams.release(fault === undefined);
    }
    this.#ended = true;
    // This is what rejects the pending requests.
    this.#connection.dispose();
  }

  async #whyEnded(): Promise<HolonError> {
    return this.#fault ?? this.#streams.closed;
  }
}

/** vscode-jsonrpc rejects with the code of `connection_lost` too, and without the data that a server adds. */
function isAnswer(error: unknown): error is ResponseError<unknown> {
  return (
    error instanceof ResponseError &&
    (error.code !== errorKinds.connection_lost.code || error.data !== undefined)
  );
}

function cancellationOf(signal: AbortSignal): Disposable & Pick<CancellationTokenSource, 'token'> {
  const source = new CancellationTokenSource();
  const cancel = (): void => source.cancel();
  signal.addEventListener('abort', cancel);
  return { token: source.token, dispose: () => signal.removeEventListener('abort', cancel) };
}

export function lost(message: string): HolonError {
  return new HolonError('connection_lost', message);
}

function noHandshake(timeoutMs: number): HolonError {
  return new HolonError('connection_lost', `The server did not answer the handshake in ${timeoutMs} ms.`, {
    fix: 'Check that the server speaks JSON-RPC in lines. A tcp-readonly listener may be busy with another client.',
  });
}

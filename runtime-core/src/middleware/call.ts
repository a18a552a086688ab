import type { HandlerOptions, Wait } from '#engine';
import {
  type Call,
  type ClientLink,
  type HandlerDefinition,
  type Limits,
  type Middleware,
  noClient,
} from '#protocol';
import type { Queue } from '#store';
import type { Core } from '../core.ts';

export interface RuntimeHandler extends HandlerDefinition, HandlerOptions {
  /** It runs outside any transaction, with an `Execution`. */
  readonly executes: boolean;
  readonly isEmbedded: boolean;
}

/** What the runtime keeps for one connection. */
export class Connection {
  readonly core: Core;
  readonly limits: Limits;
  readonly client: ClientLink;
  readonly queue: Queue;
  /** Settles when the latest call has got through the embedder's middleware. */
  entered: Promise<unknown> = Promise.resolve();
  /** On an execution's own connection, the goals that its calls were about. */
  readonly goalIds = new Set<string>();

  constructor(core: Core, limits: Limits, client = noClient, queue = core.store.queue()) {
    this.client = client;
    this.core = core;
    this.limits = limits;
    this.queue = queue;
  }

  setPaused(paused: boolean): void {
    this.queue.setPaused(paused);
  }
}

export type RuntimeCall = Call<Connection, RuntimeHandler> & { readonly wait?: Wait };
export type RuntimeMiddleware = Middleware<RuntimeCall>;

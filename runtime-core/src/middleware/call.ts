import type { HandlerOptions, Wait } from '#engine';
import type { Call, HandlerDefinition, Limits, Middleware } from '#protocol';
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
  readonly queue: Queue;
  /** On an execution's own connection, the goals that its calls were about. */
  readonly goalIds = new Set<string>();

  constructor(core: Core, limits: Limits, queue = core.store.queue()) {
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

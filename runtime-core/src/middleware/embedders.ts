import { type CallMiddleware, runMiddleware } from '#protocol';
import type { RuntimeMiddleware } from './call.ts';

/** `use` of `Runtime.open`. It is outside the transaction, and however long it takes, calls still take effect in order. */
export function embeddersMiddleware(use: readonly CallMiddleware[]): RuntimeMiddleware {
  return ({ method, params, state }, next) => {
    const previous = state.entered;
    let enter = (): void => {};
    state.entered = new Promise<void>((resolve) => (enter = resolve));
    // The rest has taken its place in the queue by the time that `next` returns.
    const inTurn = (): Promise<unknown> => previous.then(() => (enter(), next()));
    const running = runMiddleware(use, { method, params, identity: state.client.identity }, inTurn);
    return state.core.track(running.finally(() => void previous.then(enter)));
  };
}

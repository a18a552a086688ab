import type { Caller, HandlerContext, HolonMethods } from '#protocol';

/** What the handler of a method of your own gets when it is served beside Holon's. */
export interface RuntimeHandlerContext extends HandlerContext {
  /**
   * Calls one of Holon's methods. In a `read` or `write` handler it joins that handler's transaction,
   * so all the calls commit together or not at all. In an `execute` handler each has its own.
   */
  readonly call: Caller<HolonMethods>['call'];
}

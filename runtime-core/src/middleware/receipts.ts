import { canonicalJson, type Context, later, NotYet, sha256 } from '#engine';
import { type Call, conflict, invalidState, isJsonObject, type JsonObject, quote } from '#protocol';
import { Continued, goals, type Receipt, receipts, resultErased, resultOf } from '#store';
import type { RuntimeHandler } from './call.ts';

const DAY_MS = 24 * 60 * 60 * 1000;
const KEEP_MS = 7 * DAY_MS;
/** A longer gap between receipts may be the clock's mistake. Those before it are kept until the ones after it are old. */
const MAX_GAP_MS = 30 * DAY_MS;

type AnyCall = Call<unknown, RuntimeHandler>;

/** Applies a write once for each `operationId`. The receipt commits with the write, or neither does. */
export function withReceipt(call: AnyCall, next: () => unknown): unknown {
  return Operation.of(call)?.apply(call, next) ?? next();
}

/** A call that came with an `operationId`. */
export class Operation {
  readonly #id: string;
  readonly #method: string;
  readonly #hash: string;

  constructor(id: string, method: string, params: JsonObject) {
    this.#id = id;
    this.#method = method;
    this.#hash = sha256(canonicalJson([method, params]));
  }

  static of({ method, params }: AnyCall): Operation | undefined {
    return typeof params.operationId === 'string'
      ? new Operation(params.operationId, method, params)
      : undefined;
  }

  /** The first call's result if this one is a repeat. With `current`, what that returns now. */
  async earlier({ tx }: Context, current?: () => unknown): Promise<{ result: unknown } | undefined> {
    const id = this.#id;
    const receipt = await receipts.find(tx, id);
    if (receipt === undefined) return undefined;
    if (receipt.hash !== this.#hash) {
      throw conflict(
        `The operationId ${quote(id)} was used for another ${receipt.method} call.`,
        'Give each call its own operationId, and repeat a call only with the same params.',
        { id, method: receipt.method },
      );
    }
    if (receipt.state === 'erased') throw resultErased(id);
    if (current) return { result: await current() };
    if (receipt.state === 'started') {
      throw invalidState(
        `The operation ${quote(id)} has started and not reported back.`,
        'Repeat it later. If its process died, check whether it took effect before using a new operationId.',
        { id, state: 'started', allowed: ['done'] },
      );
    }
    return { result: resultOf(id, receipt) };
  }

  async apply(call: AnyCall, next: () => unknown): Promise<unknown> {
    const { handler } = call;
    const context = call.context as Context;
    const earlier = await this.earlier(context);
    if (earlier) return earlier.result;
    let outcome: unknown;
    try {
      outcome = await next();
    } catch (error) {
      await receipts.checkStillUnused(context.tx, this.#id);
      throw error;
    }
    if (outcome instanceof NotYet) return outcome;
    const result = (outcome instanceof Continued ? outcome.soFar : outcome) ?? null;
    const kept = handler.receiptOf ? handler.receiptOf(result) : result;
    const isErased = context.hasDeletedGoal && (await anyGoalIsGone(context, context.goalIds));
    context.goalIds.push(...goalsOf(call, result));
    if (isErased) this.#insert(context, 'erased', null);
    else if (kept !== undefined) this.#insert(context, 'done', JSON.stringify(kept));
    return outcome;
  }

  /** For an execute: stored before the work starts, so that no crash can lead to a silent second run. */
  start(context: Context): void {
    this.#insert(context, 'started', null);
  }

  /** If one of `mustExist` has been deleted meanwhile, the result is erased with it. */
  async finish(
    context: Context,
    result: unknown,
    goalIds: readonly string[],
    mustExist: readonly string[],
  ): Promise<void> {
    const { tx } = context;
    const id = this.#id;
    if (await anyGoalIsGone(context, mustExist)) {
      await receipts.finish(tx, { id, state: 'erased', goalId: null, result: null });
      return;
    }
    const [goalId = null, ...others] = new Set(goalIds);
    await receipts.finish(tx, { id, state: 'done', goalId, result: JSON.stringify(result ?? null) });
    for (const other of others) receipts.link(tx, id, other);
  }

  async forget({ tx }: Context): Promise<void> {
    await receipts.delete(tx, { id: this.#id });
  }

  #insert({ tx, now, goalIds }: Context, state: Receipt['state'], result: string | null): void {
    const hash = this.#hash;
    const [goalId = null, ...others] = goalIds.length > 1 ? new Set(goalIds) : goalIds;
    receipts.insert(
      tx,
      { id: this.#id, method: this.#method, hash, state, goalId, result, createdAt: now },
      others,
    );
    // One call in 16, picked by its hash, clears up to 64: that outruns the inserts and needs no timer.
    if (hash.startsWith('0')) {
      const [since, before, future] = [-KEEP_MS - MAX_GAP_MS, -KEEP_MS, MAX_GAP_MS].map((ms) =>
        later(now, ms),
      ) as [string, string, string];
      receipts.prune(tx, { since, before, future, count: 64 });
    }
  }
}

async function anyGoalIsGone(context: Context, goalIds: readonly string[]): Promise<boolean> {
  for (const id of new Set(goalIds)) if ((await goals.identity(context, id)) === undefined) return true;
  return false;
}

/** The goals that a call is about, by the convention that records, a page's items and a search's hits name theirs `goalId`. */
export function goalsOf({ method, params, handler }: AnyCall, result: unknown): string[] {
  // It answers with a goal whose text it has blanked.
  if (handler.deletesGoal && 'operationId' in params) return [];
  const record = isJsonObject(result) ? result : {};
  const members = record.items ?? (isJsonObject(record.output) ? record.output.hits : undefined);
  const field = method.startsWith('goal/') ? 'id' : 'goalId';
  const ids = [
    params.goalId,
    record[field],
    ...(Array.isArray(members) ? members.map((member) => member?.[field]) : []),
  ];
  return ids.filter((id) => typeof id === 'string');
}

import { HolonError, isJsonObject, type JsonObject, quote } from '#protocol';
import { type Receipt, receipts, type Transaction } from '#store';
import type { Context } from './context.ts';
import { canonicalJson, sha256 } from './sha256.ts';

const KEEP_MS = 7 * 24 * 60 * 60 * 1000;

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

  static of(method: string, params: JsonObject): Operation | undefined {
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
      throw new HolonError(
        'conflict',
        `The operationId ${quote(id)} was used for another ${receipt.method} call.`,
        {
          fix: 'Give each call its own operationId, and repeat a call only with the same params.',
          details: { id, method: receipt.method },
        },
      );
    }
    if (receipt.state === 'erased') throw resultErased(id);
    if (current) return { result: await current() };
    if (receipt.state === 'started') {
      throw new HolonError('invalid_state', `The operation ${quote(id)} has started and not reported back.`, {
        fix: 'Repeat it later. If its process died, check whether it took effect before using a new operationId.',
        details: { id, state: 'started', allowed: ['done'] },
      });
    }
    return { result: JSON.parse(receipt.result ?? 'null') };
  }

  /** For a write: the receipt commits with the write, or neither does. */
  record(context: Context, result: unknown): void {
    this.#insert(context, 'done', JSON.stringify(result ?? null));
  }

  /** For an execute: stored before the work starts, so that no crash can lead to a silent second run. */
  start(context: Context): void {
    this.#insert(context, 'started', null);
  }

  async finish(tx: Transaction, result: unknown, goalId: string | undefined): Promise<void> {
    await receipts.finish.run(tx, {
      id: this.#id,
      goalId: goalId ?? null,
      result: JSON.stringify(result ?? null),
    });
  }

  async forget(tx: Transaction): Promise<void> {
    await receipts.delete.run(tx, { id: this.#id });
  }

  #insert({ tx, now, goalId }: Context, state: Receipt['state'], result: string | null): void {
    const hash = this.#hash;
    receipts.insert(tx, {
      id: this.#id,
      method: this.#method,
      hash,
      state,
      goalId: goalId ?? null,
      result,
      createdAt: now,
    });
    // One call in 16, picked by its hash, clears up to 64: that outruns the inserts and needs no timer.
    if (hash.startsWith('0')) {
      receipts.prune.send(tx, { before: new Date(Date.parse(now) - KEEP_MS).toISOString(), count: 64 });
    }
  }
}

export function resultErased(id: string): HolonError {
  return new HolonError('not_found', `The operation ${quote(id)} was applied, and erased with its goal.`, {
    fix: 'Do not repeat it. To do the same again, use a new operationId.',
    details: { id, erased: true },
  });
}

/** The goal that a call is about, by the convention that records name it `goalId`. */
export function goalOf(method: string, params: JsonObject, result: unknown): string | undefined {
  const record = isJsonObject(result) ? result : {};
  const id = method.startsWith('goal/') ? record.id : (params.goalId ?? record.goalId);
  return typeof id === 'string' ? id : undefined;
}

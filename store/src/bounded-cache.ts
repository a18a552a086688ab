import { sqlOf, type Transaction } from './transaction.ts';

/** Keeps the most recently used values up to a total size, and always the latest one. */
export class BoundedCache<Value> {
  readonly #entries = new Map<string, { readonly value: Value; readonly size: number }>();
  readonly #maxSize: number;
  #size = 0;

  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    // Reordering costs more than the lookup, and matters only once something may have to go.
    if (entry && this.#size > this.#maxSize / 2) this.set(key, entry.value, entry.size);
    return entry?.value;
  }

  set(key: string, value: Value, size: number): void {
    this.#delete(key);
    for (const oldest of this.#entries.keys()) {
      if (this.#size + size <= this.#maxSize) break;
      this.#delete(oldest);
    }
    this.#entries.set(key, { value, size });
    this.#size += size;
  }

  copyTo(other: BoundedCache<Value>): void {
    for (const [key, { value, size }] of this.#entries) other.set(key, value, size);
  }

  #delete(key: string): void {
    this.#size -= this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }
}

/** For what is made from rows that never change. Other transactions see an entry once its own has committed. */
export class RowCache<Value> {
  readonly #name: string;
  readonly #maxSize: number;
  readonly #committed = new WeakMap<object, BoundedCache<Value>>();

  constructor(name: string, maxSize: number) {
    this.#name = name;
    this.#maxSize = maxSize;
  }

  get(tx: Transaction, key: string): Value | undefined {
    return this.#pending(tx)?.get(key) ?? this.#committed.get(sqlOf(tx).database)?.get(key);
  }

  set(tx: Transaction, key: string, value: Value, size: number): void {
    const pending = this.#pending(tx) ?? new BoundedCache<Value>(this.#maxSize);
    pending.set(key, value, size);
    if (sqlOf(tx).cache.has(this.#name)) return;
    sqlOf(tx).cache.set(this.#name, pending);
    tx.afterCommit(() => {
      const committed = this.#committed.get(sqlOf(tx).database) ?? new BoundedCache<Value>(this.#maxSize);
      // Looked up again, because the transaction forgets it when any of its writes is undone.
      this.#pending(tx)?.copyTo(committed);
      this.#committed.set(sqlOf(tx).database, committed);
    });
  }

  #pending(tx: Transaction): BoundedCache<Value> | undefined {
    return sqlOf(tx).cache.get(this.#name) as BoundedCache<Value> | undefined;
  }
}

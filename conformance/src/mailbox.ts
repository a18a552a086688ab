/** A queue that can be awaited, and that ends. */
export class Mailbox<Item> {
  readonly #items: Item[] = [];
  #ended = false;
  #arrived: (() => void) | undefined;

  get size(): number {
    return this.#items.length;
  }

  put(item: Item): void {
    this.#items.push(item);
    this.#arrived?.();
  }

  end(): void {
    this.#ended = true;
    this.#arrived?.();
  }

  /** Nothing means that it has ended. */
  async take(): Promise<Item | undefined> {
    while (this.#items.length === 0 && !this.#ended)
      await new Promise<void>((wake) => (this.#arrived = wake));
    return this.#items.shift();
  }
}

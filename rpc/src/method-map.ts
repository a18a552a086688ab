import type { MethodDefinition } from './method.ts';

/** A definition, or a function that builds it when it is first needed. */
export type MethodSource<Definition> = Definition | (() => Definition);

/** Names cost nothing. Asking for a definition builds that one, and iterating builds all. */
export class MethodMap<Definition extends MethodDefinition> implements ReadonlyMap<string, Definition> {
  readonly #methods: Map<string, MethodSource<Definition>>;

  constructor(methods: Iterable<readonly [string, MethodSource<Definition>]>) {
    this.#methods = new Map(methods);
  }

  get size(): number {
    return this.#methods.size;
  }

  has(name: string): boolean {
    return this.#methods.has(name);
  }

  get(name: string): Definition | undefined {
    let source = this.#methods.get(name);
    if (typeof source === 'function') this.#methods.set(name, (source = source()));
    return source;
  }

  keys(): MapIterator<string> {
    return this.#methods.keys();
  }

  values(): MapIterator<Definition> {
    return this.#built().values();
  }

  entries(): MapIterator<[string, Definition]> {
    return this.#built().entries();
  }

  [Symbol.iterator](): MapIterator<[string, Definition]> {
    return this.entries();
  }

  forEach(
    visit: (definition: Definition, name: string, map: ReadonlyMap<string, Definition>) => void,
    self?: unknown,
  ): void {
    for (const [name, built] of this) visit.call(self, built, name, this);
  }

  #built(): Map<string, Definition> {
    for (const name of this.#methods.keys()) this.get(name);
    return this.#methods as Map<string, Definition>;
  }
}

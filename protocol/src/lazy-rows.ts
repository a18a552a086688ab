/** A process uses few of Holon's methods, and building the schemas of all would slow every start. */
import type { Static, TObject, TSchema } from 'typebox';
import { type Effect, type Method, type MethodDefinition, method } from './method.ts';

type Frozen<Value> = Value extends object ? { readonly [Key in keyof Value]: Frozen<Value[Key]> } : Value;

/** `method`, for a row that is built when it is first looked up. `const` keeps the example's literals. */
export function row<
  Params extends TObject,
  Result extends TSchema,
  Does extends Effect,
  const Example extends Frozen<Static<Params>>,
>(
  define: () => Omit<MethodDefinition<Params, Result, Does>, 'example'> & { readonly example: Example },
): () => Method<Static<Params>, Static<Result>, Does> {
  return () => method(define() as MethodDefinition<Params, Result, Does>);
}

/** The type of a table of such rows, once they are built. */
export type Rows<Table> = {
  [Name in keyof Table]: Table[Name] extends () => infer Row ? Row : never;
};

export type RowSource = Method | (() => Method);

/** Names cost nothing. Asking for a row builds that one, and iterating builds all. */
export class MethodMap implements ReadonlyMap<string, Method> {
  readonly #rows: Map<string, RowSource>;

  constructor(rows: Iterable<readonly [string, RowSource]>) {
    this.#rows = new Map(rows);
  }

  get size(): number {
    return this.#rows.size;
  }

  has(name: string): boolean {
    return this.#rows.has(name);
  }

  get(name: string): Method | undefined {
    let source = this.#rows.get(name);
    if (typeof source === 'function') this.#rows.set(name, (source = source()));
    return source;
  }

  keys(): MapIterator<string> {
    return this.#rows.keys();
  }

  values(): MapIterator<Method> {
    return this.#built().values();
  }

  entries(): MapIterator<[string, Method]> {
    return this.#built().entries();
  }

  [Symbol.iterator](): MapIterator<[string, Method]> {
    return this.entries();
  }

  forEach(
    visit: (row: Method, name: string, map: ReadonlyMap<string, Method>) => void,
    self?: unknown,
  ): void {
    for (const [name, built] of this) visit.call(self, built, name, this);
  }

  #built(): Map<string, Method> {
    for (const name of this.#rows.keys()) this.get(name);
    return this.#rows as Map<string, Method>;
  }
}

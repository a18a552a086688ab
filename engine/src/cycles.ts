export interface Cycle {
  /** One of its members. */
  readonly key: string;
  /** Such as `a -> b -> a`. */
  readonly route: string;
}

const SHOWN_KEYS = 12;

/** Up to `limit` cycles among keys and their dependencies, with at least one from each tangle. */
export function findCycles(dependencies: ReadonlyMap<string, readonly string[]>, limit: number): Cycle[] {
  const cycles: Cycle[] = [];
  const cleared = new Set<string>();
  const trail = new Set<string>();
  function visit(key: string): void {
    if (cleared.has(key) || cycles.length === limit) return;
    if (trail.has(key)) {
      const members = [...trail].slice([...trail].indexOf(key));
      if (members.length > SHOWN_KEYS) members.splice(SHOWN_KEYS, Infinity, '…');
      cycles.push({ key, route: [...members, key].join(' -> ') });
      return;
    }
    trail.add(key);
    for (const other of new Set(dependencies.get(key))) visit(other);
    trail.delete(key);
    cleared.add(key);
  }
  for (const key of dependencies.keys()) visit(key);
  return cycles;
}

/** Answers whether one key comes before others, directly or not, with one pass over the graph for all questions. */
export class Ancestry {
  readonly #dependencies: ReadonlyMap<string, readonly string[]>;
  readonly #bits: ReadonlyMap<string, bigint>;
  /** For each list of keys, the bits of those keys and of all that they depend on. */
  readonly #reached = new Map<readonly string[], bigint>();

  constructor(dependencies: ReadonlyMap<string, readonly string[]>) {
    this.#dependencies = dependencies;
    this.#bits = new Map([...dependencies.keys()].map((key, index) => [key, 1n << BigInt(index)]));
  }

  leadsTo(keys: readonly string[], ancestor: string): boolean {
    const bit = this.#bits.get(ancestor);
    return bit === undefined || (this.#reach(keys) & bit) !== 0n;
  }

  #reach(keys: readonly string[]): bigint {
    let reached = this.#reached.get(keys);
    if (reached !== undefined) return reached;
    // A cycle is a fault of its own, and whatever is behind one counts as reached.
    this.#reached.set(keys, -1n);
    reached = 0n;
    for (const key of keys)
      reached |= (this.#bits.get(key) ?? 0n) | this.#reach(this.#dependencies.get(key) ?? []);
    this.#reached.set(keys, reached);
    return reached;
  }
}

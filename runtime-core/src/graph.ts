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

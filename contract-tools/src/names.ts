/** Gives out names, and numbers those that are asked for again. */
export class UniqueNames {
  readonly #next = new Map<string, number>();
  readonly #separator: string;
  readonly #first: number;

  constructor(separator = '', first = 2) {
    this.#separator = separator;
    this.#first = first;
  }

  take(wanted: string): string {
    let name = wanted;
    for (let number; this.#next.has(name); this.#next.set(wanted, number + 1)) {
      number = this.#next.get(wanted) as number;
      name = `${wanted}${this.#separator}${number}`;
    }
    this.#next.set(name, this.#first);
    return name;
  }
}

/** An identifier in any language: `goal/set-status` is `GoalSetStatus`. */
export function pascalCase(text: string): string {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[A-Za-z\d]+/g) ?? [];
  return words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
}

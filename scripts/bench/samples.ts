/** Measurements by name, one for each round. */
export class Samples {
  readonly #values = new Map<string, number[]>();

  add(name: string, value: number): void {
    this.#values.set(name, [...(this.#values.get(name) ?? []), value]);
  }

  median(name: string): number {
    return percentile(this.#values.get(name) ?? [], 50);
  }

  /** The median, and half the range between the quartiles as a share of it. */
  show(name: string, digits = 0): string {
    const values = this.#values.get(name) ?? [];
    const median = this.median(name);
    if (Number.isNaN(median)) return '-';
    const spread = (percentile(values, 75) - percentile(values, 25)) / 2 / median;
    const figure = median.toLocaleString('en-US', {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    });
    return `${figure} ±${Math.round(spread * 100)}%`;
  }
}

export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.round((percent / 100) * (values.length - 1))] ?? Number.NaN;
}

export interface Target {
  readonly name: string;
  readonly measured: number;
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
}

/** What one part of the benchmark found. */
export interface Findings {
  readonly table: string;
  readonly targets: readonly Target[];
}

export interface Settings {
  /** A scratch folder on the disk that is being measured. */
  readonly folder: string;
  readonly rounds: number;
  /** How long each measurement runs. */
  readonly ms: number;
  /** For `freezes`, only the calls whose name has this in it. For `growth`, such as "graphs 4". */
  readonly only?: string;
  /** For `peers`: another built checkout of Holon, to measure beside this one. */
  readonly baseline?: string;
}

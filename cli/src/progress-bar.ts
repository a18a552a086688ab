import { bar } from './table.ts';

/** On stderr, and only if that is a terminal. */
export function progressBar(label: (done: number, total: number) => string): {
  show: (done: number, total: number) => void;
  clear: () => void;
} {
  let drawnAt = 0;
  return {
    show(done, total) {
      if (!process.stderr.isTTY || performance.now() - drawnAt < 100) return;
      drawnAt = performance.now();
      process.stderr.write(`\r${bar(done / total, 30)} ${label(done, total)}\u001b[K`);
    },
    clear() {
      if (drawnAt > 0) process.stderr.write('\r\u001b[K');
    },
  };
}

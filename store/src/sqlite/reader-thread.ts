import { createRequire } from 'node:module';
import type { Worker } from 'node:worker_threads';

/** A thread costs some megabytes, so one that nobody uses ends. */
const IDLE_MS = 30_000;

/** As text, so that it is the same in the source, the build and the bundle. It keeps no connection between queries. */
const PROGRAM = `
const { parentPort, workerData } = require('node:worker_threads');
const Database = require(workerData.module);
parentPort.on('message', ({ sql, parameters }) => {
  let db;
  let answer;
  try {
    db = new Database(workerData.path, { readonly: true });
    answer = { rows: db.prepare(sql).all(parameters) };
  } catch ({ message, code }) {
    answer = { error: { message, code } };
  }
  db?.close();
  parentPort.postMessage(answer);
});`;

interface Answer {
  readonly rows?: unknown[];
  readonly error?: object;
}

/** Runs selects one after another on another thread, for those that cannot be cut into slices. */
export class ReaderThread {
  readonly #path: string;
  readonly #waiting: ((answer: Answer) => void)[] = [];
  #worker: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  async rows(sql: string, parameters: readonly unknown[]): Promise<unknown[]> {
    const worker = (this.#worker ??= this.#start());
    clearTimeout(this.#idle);
    worker.ref();
    worker.postMessage({ sql, parameters });
    const { rows, error } = await new Promise<Answer>((answer) => this.#waiting.push(answer));
    if (this.#waiting.length === 0) {
      worker.unref();
      clearTimeout(this.#idle);
      this.#idle = setTimeout(() => void this.close(), IDLE_MS).unref();
    }
    if (rows) return rows;
    throw Object.assign(new Error('The reader thread failed.'), error);
  }

  async close(): Promise<void> {
    const worker = this.#worker;
    clearTimeout(this.#idle);
    this.#worker = undefined;
    await worker?.terminate();
  }

  #start(): Worker {
    const workerData = { path: this.#path, module: createRequire(import.meta.url).resolve('better-sqlite3') };
    const { Worker: Thread } = process.getBuiltinModule('node:worker_threads');
    return new Thread(PROGRAM, { eval: true, execArgv: [], workerData })
      .on('message', (answer: Answer) => this.#waiting.shift()?.(answer))
      .on('error', (cause) => {
        this.#worker = undefined;
        for (const answer of this.#waiting.splice(0)) answer({ error: { cause } });
      });
  }
}

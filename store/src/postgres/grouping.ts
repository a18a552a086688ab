/** Which jobs share a transaction, and what a job's setbacks change about that. */
import type { Backlog } from '../backlog.ts';
import type { Job, Queue } from '../queue.ts';
import type { Mode } from './connection.ts';
import type { Setback } from './locks.ts';

const MAX_JOBS: Readonly<Record<Mode, number>> = { read: 1024, shared: 256, exclusive: 64 };
/** Locks are only tried, so a job could be overtaken for ever. After this many setbacks it queues for the whole database. */
const MAX_CONTENDED = 8;
const MAX_PAUSE_MS = 1000;

export interface Group {
  readonly mode: Mode;
  /** The first jobs of each of its queues. */
  readonly parts: ReadonlyMap<Queue, readonly Job[]>;
  readonly jobs: readonly Job[];
}

interface History {
  setbacks: number;
  needsWholeDatabase: boolean;
  /** The largest group that it may be in. */
  maxJobs: number;
}

export class Grouping {
  readonly #backlog: Backlog;
  readonly #histories = new WeakMap<Job, History>();
  #ranAlone = false;

  constructor(backlog: Backlog) {
    this.#backlog = backlog;
  }

  /** The queue that has waited longest decides its mode. */
  next(write: boolean): Group | undefined {
    const ready = this.#backlog.ready(write);
    // Groups of ordinary jobs take turns with those that run alone, however many of them there are.
    const first = (this.#ranAlone && ready.find(({ options }) => !options.alone)) || ready[0];
    if (first === undefined) return undefined;
    this.#ranAlone = first.options.alone === true;
    const mode = this.#modeOf(first.jobs[0] as Job);
    const queues = this.#ranAlone ? [first] : ready.filter(({ options }) => !options.alone);
    const parts = new Map<Queue, Job[]>();
    let [count, maxJobs] = [0, MAX_JOBS[mode]];
    for (const queue of queues) {
      const part: Job[] = [];
      for (const job of this.#leading(queue, mode, maxJobs - count)) {
        const limit = Math.min(maxJobs, this.#histories.get(job)?.maxJobs ?? maxJobs);
        if (count >= limit) break;
        [count, maxJobs] = [count + 1, limit];
        part.push(job);
      }
      if (part.length > 0) parts.set(queue, part);
    }
    return { mode, parts, jobs: [...parts.values()].flat() };
  }

  /** An exclusive group also takes what stands between two of its own jobs, which would otherwise make three transactions. */
  #leading(queue: Queue, mode: Mode, most: number): Job[] {
    const isOwn = (job: Job): boolean => this.#modeOf(job) === mode;
    if (!isOwn(queue.jobs[0] as Job)) return [];
    const jobs = queue.jobs.slice(0, most);
    const end = mode === 'exclusive' ? jobs.findLastIndex(isOwn) + 1 : jobs.findIndex((job) => !isOwn(job));
    return end < 0 ? jobs : jobs.slice(0, end);
  }

  #modeOf(job: Job): Mode {
    if (!job.write) return 'read';
    return job.traits?.touches && !this.#histories.get(job)?.needsWholeDatabase ? 'shared' : 'exclusive';
  }

  setbacksOf(job: Job): number {
    return this.#histories.get(job)?.setbacks ?? 0;
  }

  /** Returns how long to pause before its next try. It is uneven, so that processes do not move in step. */
  noteSetback(job: Job, setback: Setback): number {
    const history = this.#historyOf(job);
    if (setback === 'contended') history.setbacks++;
    history.needsWholeDatabase ||= setback === 'needs-whole-database' || history.setbacks >= MAX_CONTENDED;
    return setback === 'contended' ? Math.random() * Math.min(2 ** (history.setbacks - 1), MAX_PAUSE_MS) : 0;
  }

  /** One statement serves many jobs, so when it fails, halving the group is what finds the job at fault. */
  halve({ jobs }: Group): void {
    for (const job of jobs) this.#historyOf(job).maxJobs = Math.ceil(jobs.length / 2);
  }

  #historyOf(job: Job): History {
    const history = this.#histories.get(job) ?? { setbacks: 0, needsWholeDatabase: false, maxJobs: Infinity };
    this.#histories.set(job, history);
    return history;
  }
}

import type { Backlog } from '../backlog.ts';
import type { Groups, ReadAhead } from '../driver.ts';
import { GroupRun, type Surroundings } from './group-run.ts';
import { type Group, Grouping } from './grouping.ts';
import type { Pool } from './pool.ts';

/** A group that takes longer is stuck or far away, and the next one starts beside it. */
const PROMPT_MS = 100;
/** For reads, and as many again for writes. */
const MAX_CONNECTIONS = 4;

interface Lane {
  readonly write: boolean;
  running: number;
  /** While a group is prompt the next one waits for it, and grows meanwhile. */
  hasPromptGroup: boolean;
}

/** Starts the groups of reads and of writes, each on a connection of the pool. */
export class PostgresGroups implements Groups {
  readonly #surroundings: Surroundings;
  readonly #lanes: readonly Lane[] = [false, true].map((write) => ({
    write,
    running: 0,
    hasPromptGroup: false,
  }));
  #isScheduled = false;

  constructor(path: string, backlog: Backlog, pool: Pool) {
    this.#surroundings = { path, backlog, pool, grouping: new Grouping(backlog), readAhead: async () => {} };
  }

  readAheadWith(readAhead: ReadAhead): void {
    this.#surroundings.readAhead = readAhead;
  }

  wake(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    // Not a timer: it only lets calls that have already arrived on other sockets join.
    setImmediate(() => this.#start());
  }

  #start(): void {
    const { backlog, grouping } = this.#surroundings;
    this.#isScheduled = false;
    for (const lane of this.#lanes) {
      const group = !lane.hasPromptGroup && lane.running < MAX_CONNECTIONS && grouping.next(lane.write);
      if (group) void this.#run(lane, group);
    }
    if (this.#lanes.every(({ running }) => running === 0)) backlog.onIdle();
  }

  async #run(lane: Lane, group: Group): Promise<void> {
    let isPrompt = true;
    const makeWay = (): void => {
      if (isPrompt) lane.hasPromptGroup = isPrompt = false;
      this.wake();
    };
    lane.running++;
    lane.hasPromptGroup = true;
    const timer = setTimeout(makeWay, PROMPT_MS);
    await new GroupRun(group, this.#surroundings).run();
    clearTimeout(timer);
    lane.running--;
    makeWay();
  }
}

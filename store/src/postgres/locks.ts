import { type Locks, NEEDS_NO_LOCK, rowLock } from '../transaction.ts';

/** Why a job was undone: another writer has a lock that it needs, or it writes what no lock of its own covers. */
export type Setback = 'contended' | 'needs-whole-database';

type State = 'held' | 'taken' | 'absent';
type Select = (sql: string, parameters: readonly unknown[]) => Promise<unknown[][]>;

const UNDONE = new Error('The job is undone, and will run again.');

/** The locks of a transaction that runs beside other writers. */
export class OwnerLocks implements Locks {
  /** Of the job that is running. It is noted here, so that no handler can catch it and go on. */
  setback: Setback | undefined;
  /** Whether that job has started over several times. */
  isImpatient = false;
  readonly #states = new Map<string, State>();
  readonly #select: Select;

  constructor(select: Select) {
    this.#select = select;
  }

  async tryRows(table: string, ids: readonly string[]): Promise<Set<string>> {
    const got = new Set(ids.filter((id) => this.#states.get(rowLock(table, id)) === 'held'));
    const wanted = ids.filter((id) => !got.has(id));
    if (wanted.length === 0) return got;
    // This lock lets others add rows that refer to the owner, which they do under locks of their own.
    const rows = await this.#select(
      `select id, exists (select from "${table}" where id = owner.id for no key update skip locked) from "${table}" owner where id = any($1)`,
      [wanted],
    );
    const found = new Map(rows as [string, boolean][]);
    for (const id of wanted) {
      if (found.get(id)) got.add(id);
      if (this.#states.get(rowLock(table, id)) !== 'held')
        this.#states.set(rowLock(table, id), got.has(id) ? 'held' : found.has(id) ? 'taken' : 'absent');
    }
    return got;
  }

  async requireRow(table: string, id: string): Promise<boolean> {
    if (!this.#states.has(rowLock(table, id))) await this.tryRows(table, [id]);
    const state = this.#states.get(rowLock(table, id));
    return state === 'taken' ? this.startOver() : state === 'held';
  }

  async requireName(name: string): Promise<void> {
    if (!this.#states.has(name)) {
      const [[got] = []] = await this.#select(
        `select pg_try_advisory_xact_lock(hashtextextended(current_schema() || '/' || $1, 0))`,
        [name],
      );
      this.#states.set(name, got ? 'held' : 'taken');
    }
    if (this.#states.get(name) === 'taken') this.startOver();
  }

  isAbsent(lock: string): boolean {
    return this.#states.get(lock) === 'absent';
  }

  adopt(lock: string): void {
    this.#states.set(lock, 'held');
  }

  /** Before each write. */
  requireHeld(lock: string | undefined): void {
    if (lock === NEEDS_NO_LOCK || (lock !== undefined && this.#states.get(lock) === 'held')) return;
    this.setback = 'needs-whole-database';
    throw UNDONE;
  }

  startOver(): never {
    this.setback ??= 'contended';
    throw UNDONE;
  }

  preferStartingOver(): void {
    if (!this.isImpatient) this.startOver();
  }

  /** Going back to a savepoint gives up the locks that were taken since. */
  forget(): void {
    this.#states.clear();
  }
}

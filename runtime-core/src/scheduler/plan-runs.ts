import { automaticRuns } from '#store';
import type { Execution } from '../context.ts';
import { type Executions, MAX_EXECUTIONS, RETRIES_PER_SECOND } from './executions.ts';

/**
 * Executes the open runs of `autoEndToEnd` goals. A change that a run may wait for marks it as due. What marks
 * nothing, such as a lease that lapses or a capability that is bound, is found by going round them all slowly.
 */
export class PlanRuns {
  readonly #executions: Executions;
  readonly #transactions: Pick<Execution, 'read' | 'write'>;
  #afterSeq = 0;
  #goRoundAt = 0;

  constructor(executions: Executions, transactions: Pick<Execution, 'read' | 'write'>) {
    this.#executions = executions;
    this.#transactions = transactions;
  }

  async start(): Promise<void> {
    const { read, write } = this.#transactions;
    const marked = await read(({ tx }) => automaticRuns.due(tx, { limit: 2 * MAX_EXECUTIONS }));
    const due = this.#executions.admit(marked.map(({ runId }) => runId));
    // Cleared first, so that a change which comes while the run executes marks it again.
    if (due.length > 0)
      await write(({ tx }) => Promise.all(due.map(async (runId) => automaticRuns.clearDue(tx, { runId }))));
    for (const id of due) this.#executions.start(id);

    if (performance.now() < this.#goRoundAt) return;
    this.#goRoundAt = performance.now() + 900;
    const next = await read(({ tx }) =>
      automaticRuns.open(tx, { afterSeq: this.#afterSeq, limit: RETRIES_PER_SECOND }),
    );
    this.#afterSeq = next.length < RETRIES_PER_SECOND ? 0 : (next.at(-1)?.seq ?? 0);
    for (const id of this.#executions.admit(next.map((run) => run.id))) this.#executions.start(id);
  }
}

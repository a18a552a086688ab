import { claimTopic, queues, type StepState } from '#store';
import type { Context } from '../handlers/context.ts';
import { DUE_TOPIC, wakeQueue } from '../scheduler/topics.ts';

/** Those who have something new to look at, once a flow has been saved. */
export class Wakes {
  readonly #topics = new Set<string>();
  /** The queues in which a worker has let go of something. */
  readonly #freed = new Set<string>();

  add(topic: string): void {
    this.#topics.add(topic);
  }

  /** For a step that is about to be stored as claimable from `at`. */
  forStep(step: StepState, at: string | null): void {
    const { kind, status, channel, claimableAt, dueAt } = step;
    if (at !== null && (claimableAt === null || at < claimableAt)) {
      this.add(claimTopic({ kind }));
      if (kind === 'external') this.add(claimTopic({ queue: channel as string }));
    }
    if ((dueAt !== null && status !== 'running') || (kind === 'capability' && status === 'ready'))
      this.add(DUE_TOPIC);
  }

  forChange(before: StepState, { status, channel }: StepState): void {
    if (before.status === 'running' && status !== 'running' && channel) this.#freed.add(channel);
  }

  async announce(context: Context): Promise<void> {
    for (const topic of this.#topics) context.tx.announce(topic);
    for (const queue of this.#freed)
      if ((await queues.limitsOf(context.tx, queue))?.concurrency) wakeQueue(context, queue);
    this.#topics.clear();
    this.#freed.clear();
  }
}

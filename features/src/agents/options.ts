/** What a conversation is given. */
import type { Execution } from '#engine';
import type { Caller, ExecutionApproval, HolonMethods, Policy, Trust } from '#protocol';
import type { Shown, ToolCall } from './recorder.ts';

export interface AgentRuntime extends Pick<Execution, 'write' | 'services'> {
  readonly call: Caller<HolonMethods>['call'];
}

export interface Watcher {
  /** Told when an approval begins to wait for a person, and again with its outcome. */
  readonly approval?: (approval: ExecutionApproval, call: ToolCall) => void;
}

export interface ConversationOptions extends Watcher {
  readonly goalId: string;
  /** Without one, turns are only recorded. */
  readonly argv: readonly string[] | undefined;
  readonly cwd: string;
  readonly trust?: Trust;
  /** Of the run that it is a step of. The stricter of that and this process's applies. */
  readonly policy?: Policy | null;
  readonly dryRun?: boolean;
  readonly maxDurationMs?: number;
  readonly maxToolCalls?: number;
  /** With `false`, it starts a session of its own even if the goal has had one, and leaves the steering to that. */
  readonly resumes?: boolean;
  readonly show?: (shown: Shown) => void;
}

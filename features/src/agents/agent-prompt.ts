import * as Type from 'typebox';
import { builtin, failed, type RegisteredCapability } from '#engine';
import { Count, Name, Text } from '#protocol';
import type { AgentRuntime } from './options.ts';

/** The agent is the configured one. A step cannot name another, or this would be a way to run any program. */
export function agentPrompt(argv: readonly string[] | undefined): RegisteredCapability {
  const capability = builtin({
    key: 'agent/prompt',
    description:
      'Give the configured ACP agent a task, in a session of its own. What it asks for goes through the policy.',
    effect: 'irreversible',
    adapter: 'acp',
    input: Type.Object({
      prompt: Name('The task.'),
      maxDurationMs: Type.Optional(
        Count('Stop it after this long, waiting for a person aside.', { minimum: 1 }),
      ),
      maxToolCalls: Type.Optional(Count('Stop it when it makes more tool calls than this.')),
    }),
    outputSchema: Type.Object({
      text: Text('Its last message.'),
      goalId: Text('The goal that holds the turn.'),
      turnId: Text('The turn.'),
    }),
    async run({ prompt, ...budgets }, { execution, goalId: given, root: cwd, signal, owner }) {
      const { Conversation } = await import('./conversation.ts');
      const runtime = execution as unknown as AgentRuntime;
      const goalId =
        given ?? (await runtime.call('goal/create', { title: 'A workflow’s task for the agent' })).id;
      const conversation = new Conversation(runtime, {
        goalId,
        argv,
        cwd,
        trust: owner?.trust,
        policy: owner?.policy,
        resumes: false,
        ...budgets,
      });
      const {
        turnId,
        status,
        stopReason,
        error,
        output: text,
      } = await conversation.prompt(prompt, 'delegated', signal).finally(() => conversation.close());
      if (status === 'completed') return { text, goalId, turnId };
      throw failed(
        error?.message ?? `The agent’s turn was ${status} (${stopReason}).`,
        { text, goalId, turnId },
        error?.fix,
      );
    },
  });
  const message =
    'No agent is configured for the capability agent/prompt: set [agent] command in ~/.holon/config.toml.';
  return argv ? { ...capability, argv } : { ...capability, blocked: { kind: 'capability-missing', message } };
}

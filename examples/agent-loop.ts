/** An agent's loop as a workflow: it thinks, uses a tool with a person's approval, and goes on after a crash. */
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { Type } from 'holon-runtime/rpc';
import { workflow } from 'holon-runtime/workflows';

type Move = { tool: 'search' | 'deploy'; argument: string } | { answer: string };

export default workflow(
  { name: 'agent', version: '1', input: Type.Object({ task: Type.String() }) },
  async (ctx, { task }) => {
    const history = [task];
    for (;;) {
      const move = await ctx.step('think', () => askModel(history), {
        idempotent: true,
        retry: { maxAttempts: 3 },
      });
      if ('answer' in move) return move.answer;
      const options = move.tool === 'deploy' ? { requiresApproval: true, input: move } : { idempotent: true };
      history.push(await ctx.step(move.tool, () => useTool(move.tool, move.argument), options));
    }
  },
);

/** Stands in for a model. Its third answer kills the process, once. */
function askModel(history: readonly string[]): Move {
  if (history.length === 1) return { tool: 'search', argument: 'latest build' };
  if (history.length === 2) return { tool: 'deploy', argument: 'build 42' };
  if (!existsSync('crashed')) {
    writeFileSync('crashed', '');
    process.kill(process.pid, 'SIGKILL');
  }
  return { answer: 'Build 42 is live.' };
}

function useTool(tool: string, argument: string): string {
  appendFileSync('tools.log', `${tool} ${argument}\n`);
  return `${tool}: done`;
}

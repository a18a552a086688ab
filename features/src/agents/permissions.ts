/** An agent's permission requests, as stored approvals. Holon gates only what the agent asks about. */
import { CUT_MARK, settleApproval } from '#engine';
import {
  type CapabilityEffect,
  copyParams,
  type ExecutionApproval,
  type JsonObject,
  type NewPlanStep,
  settleJson,
} from '#protocol';
import { approvals } from '#store';
import { requestApproval } from '../approvals/index.ts';
import { isInWorkspace } from '../capabilities/index.ts';
import { list, object } from '../history/index.ts';
import type { AgentRuntime, ConversationOptions } from './options.ts';
import { textOf, type ToolCall } from './recorder.ts';

/** The kinds of call that ACP names, as the policy sees them. */
export const AGENT_TOOLS = [
  'read',
  'edit',
  'delete',
  'move',
  'search',
  'execute',
  'think',
  'fetch',
  'switch_mode',
  'other',
].map((kind) => `agent/${kind}`);

/** By the kind that the agent gives a call. Any other is irreversible, `think` too, under which agents start sub-agents. */
const EFFECTS = new Map<string, CapabilityEffect>([
  ['read', 'read-only'],
  ['search', 'read-only'],

  ['edit', 'reversible'],
  ['move', 'reversible'],
]);

export function effectOf({ kind }: ToolCall): CapabilityEffect {
  return EFFECTS.get(kind) ?? 'irreversible';
}

export function changesFiles({ kind }: ToolCall): boolean {
  return kind === 'edit' || kind === 'move' || kind === 'delete';
}

/** The paths in a call's locations and diffs, and in the fields of its input that are named like one. */
function pathsOf({ locations = [], content, input }: ToolCall): unknown[] {
  const fields = Object.entries(object(input)).filter(([field]) =>
    /(path|dir|directory|cwd|source|destination)s?$/i.test(field),
  );
  const items = [...locations, ...content.filter((item) => object(item).type === 'diff')];
  return [...items.map((item) => object(item).path), ...fields.flatMap(([, value]) => value ?? [])];
}

/** A call that names no path may reach anywhere. */
function staysInWorkspace(call: ToolCall, root: string, { services }: AgentRuntime): boolean {
  const paths = pathsOf(call);
  return (
    paths.length > 0 &&
    paths.every(
      (path) => typeof path === 'string' && !path.startsWith('~') && isInWorkspace(path, root, services),
    )
  );
}

/** All that the agent has said about what a call would do. */
function detailsOf(call: ToolCall): JsonObject {
  const diffs = call.content.filter((item) => object(item).type === 'diff');
  return {
    input: call.input ?? undefined,
    text: textOf(call) || undefined,
    locations: call.locations,
    diffs: diffs.length > 0 ? diffs : undefined,
  };
}

export function ask(
  runtime: AgentRuntime,
  call: ToolCall,
  goalId: string,
  owner: Pick<ConversationOptions, 'trust' | 'policy' | 'cwd'>,
): Promise<ExecutionApproval> {
  const input = { title: call.title, ...detailsOf(call) };
  const params = { tool: `agent/${call.kind}`, effect: effectOf(call), input, goalId, trust: owner.trust };
  const sensitive = !staysInWorkspace(call, owner.cwd, runtime);
  return runtime.write((context) =>
    requestApproval(settleJson(copyParams(params)) as typeof params, context, {
      policy: owner.policy,
      sensitive,
    }),
  );
}

/** Waits for whoever answers first. Once nobody needs the answer, the question leaves the inbox. */
export async function decisionOn(
  runtime: AgentRuntime,
  id: string,
  signal: AbortSignal,
): Promise<ExecutionApproval['status']> {
  const unwanted = new Promise<undefined>((resolve) =>
    signal.addEventListener('abort', () => resolve(undefined), { once: true }),
  );
  while (!signal.aborted) {
    const started = performance.now();
    const approval = await Promise.race([
      runtime.call('execution-approval/read', { id, waitMs: 30_000 }, { signal }).catch(() => undefined),
      unwanted,
    ]);
    if (approval && approval.status !== 'pending') return approval.status;
    // A wait that ends early means that the runtime is closing, or the goal has gone.
    if (performance.now() - started < 29_000) break;
  }
  await withdraw(runtime, id);
  return 'cancelled';
}

export function withdraw({ write }: AgentRuntime, id: string): Promise<void> {
  return write(async (context) => {
    const approval = await approvals.find(context, { id });
    if (approval?.status === 'pending')
      await settleApproval(context, approval, { status: 'cancelled', decidedBy: null, note: null });
  });
}

/** Never `allow_always`, which would let later calls go past the policy. */
export function answer(
  { options }: JsonObject,
  verdict: 'allow' | 'reject' | 'cancel',
): { outcome: JsonObject } {
  const chosen = list(options)
    .map(object)
    .find(({ kind }) => kind === `${verdict}_once`);
  return { outcome: chosen ? { outcome: 'selected', optionId: chosen.optionId } : { outcome: 'cancelled' } };
}

/** So that a whole plan of these fits in one record. The turn's events have the rest. */
const MAX_STAGED_LENGTH = 4000;

export function asPlanStep(call: ToolCall, index: number): NewPlanStep {
  const { title, kind, input } = call;
  const shortened = (text: string): string =>
    text.length > MAX_STAGED_LENGTH ? `${text.slice(0, MAX_STAGED_LENGTH).toWellFormed()}${CUT_MARK}` : text;
  const description = shortened(JSON.stringify(input ?? detailsOf(call)));
  return {
    key: `${index + 1}-${kind.replace(/\W/g, '-').slice(0, 40)}`,
    title: shortened(title || kind),
    description,
  };
}

import type { InboxItem } from 'holon-runtime/protocol';
import { useState } from 'preact/hooks';
import { call } from '../client.ts';
import { useQuery } from '../hooks.ts';
import { Act, Ago, Code, Empty, Heading, Loaded, Paged, type View } from '../parts.tsx';

const KINDS = {
  approval: 'Approval',
  'human-gate': 'Gate',
  question: 'Question',
  'plan-review': 'Plan review',
  'resume-decision': 'Cut off',
  'silent-turn': 'Silent turn',
};

export function Inbox(): View {
  const empty = (
    <Empty title="Nothing is waiting for you">
      Approvals, gates, questions and steps that were cut off appear here as they come.
    </Empty>
  );
  return (
    <>
      <Heading title="Inbox" sub="What waits for a person, the oldest first." />
      <Paged load={(cursor) => call('inbox/list', { limit: 50, cursor })} empty={empty}>
        {(item) => <Decision key={`${item.kind} ${item.id} ${item.stepKey}`} item={item} />}
      </Paged>
    </>
  );
}

export function Decision({ item }: { item: InboxItem }): View {
  const { kind, goalId, workflowRunId, stepKey, createdAt } = item;
  return (
    <li class="decision">
      <p class="meta">
        <span class={`badge ${kind === 'resume-decision' ? 'bad' : 'wait'}`}>{KINDS[kind]}</span>
        {workflowRunId && <a href={`#/workflows/${workflowRunId}`}>Step {stepKey}</a>}
        {goalId && <a href={`#/goals/${goalId}`}>Timeline</a>}
        <Ago at={createdAt} />
      </p>
      <Choices item={item} />
    </li>
  );
}

function Choices({ item: { kind, id, stepKey, summary } }: { item: InboxItem }): View {
  if (kind === 'approval') return <Approval id={id} />;
  if (kind === 'question') return <Question id={id} />;
  if (kind === 'human-gate') return <Gate id={id} stepKey={stepKey as string} />;
  const decide = (decision: 'rerun' | 'skip' | 'abort') => () =>
    call('resume-decision/decide', { id, decision });
  return (
    <>
      <p class="ask">{summary}</p>
      {kind === 'plan-review' && <Code value={`holon plan read ${id}`} />}
      {kind === 'resume-decision' && (
        <div class="actions">
          <Act act={decide('rerun')}>Rerun</Act>
          <Act act={decide('skip')}>Skip</Act>
          <Act act={decide('abort')} tone="danger">
            Abort
          </Act>
        </div>
      )}
    </>
  );
}

function YesOrNo({ decide }: { decide: (decision: 'approve' | 'reject') => Promise<unknown> }): View {
  return (
    <div class="actions">
      <Act act={() => decide('approve')} tone="primary">
        Approve
      </Act>
      <Act act={() => decide('reject')} tone="danger">
        Reject
      </Act>
    </div>
  );
}

function Approval({ id }: { id: string }): View {
  return (
    <Loaded query={useQuery(() => call('execution-approval/read', { id }), [id])}>
      {({ tool, effect, input, trust }) => (
        <>
          <p class="ask">
            Allow <code>{tool}</code>? It is {effect}
            {trust === 'untrusted-external' && ', and follows untrusted input'}.
          </p>
          {input !== null && <Code value={input} whole />}
          <YesOrNo decide={(decision) => call('execution-approval/decide', { id, decision })} />
        </>
      )}
    </Loaded>
  );
}

/** The inbox has only the start of a long prompt. */
function Gate({ id, stepKey }: { id: string; stepKey: string }): View {
  const query = useQuery(
    async () =>
      call('workflow-definition/read', { id: (await call('workflow-run/read', { id })).definitionId }),
    [id],
  );
  return (
    <Loaded query={query}>
      {({ steps }) => (
        <>
          <p class="ask">{steps.find(({ key }) => key === stepKey)?.prompt}</p>
          <YesOrNo
            decide={(decision) => call('workflow-run/complete-human-gate', { id, stepKey, decision })}
          />
        </>
      )}
    </Loaded>
  );
}

function Question({ id }: { id: string }): View {
  const [draft, setDraft] = useState('');
  const answer = (text: string) => () => call('question/answer', { id, answer: text });
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    (event.currentTarget as HTMLFormElement).querySelector<HTMLButtonElement>('button.primary')?.click();
  };
  return (
    <Loaded query={useQuery(() => call('question/read', { id }), [id])}>
      {({ text, options }) => (
        <>
          <p class="ask">{text}</p>
          <form class="actions" onSubmit={submit}>
            {options?.map((option) => (
              <Act key={option} act={answer(option)}>
                {option}
              </Act>
            ))}
            <input
              aria-label="Your answer"
              placeholder="Your answer"
              value={draft}
              onInput={(event) => setDraft(event.currentTarget.value)}
            />
            <Act act={answer(draft)} tone="primary">
              Answer
            </Act>
          </form>
        </>
      )}
    </Loaded>
  );
}

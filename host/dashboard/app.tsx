import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { call, connect, type Link } from './client.ts';
import { refresh, useQuery, useRoute } from './hooks.ts';
import type { View } from './parts.tsx';
import { Goals } from './views/goals.tsx';
import { Inbox } from './views/inbox.tsx';
import { Scorecard } from './views/scorecard.tsx';
import { Timeline } from './views/timeline.tsx';
import { WorkflowRun, WorkflowRuns } from './views/workflows.tsx';

const SECTIONS = { goals: 'Goals', inbox: 'Inbox', workflows: 'Workflows', scorecard: 'Scorecard' };
const LINKS = { live: 'Live', connecting: 'Reconnecting…', 'signed-out': 'Signed out: run holon open' };

function Section({ name, id }: { name: string; id: string | undefined }): View {
  if (name === 'inbox') return <Inbox />;
  if (name === 'workflows') return id ? <WorkflowRun id={id} /> : <WorkflowRuns />;
  if (name === 'scorecard') return <Scorecard goalId={id} />;
  return id ? <Timeline goalId={id} /> : <Goals />;
}

function App(): View {
  const [link, setLink] = useState<Link>('connecting');
  const [section = 'goals', id] = useRoute();
  const waiting = useQuery(() => call('inbox/list', { limit: 100 }), [], 1500).data?.items.length ?? 0;
  useEffect(() => void connect((next) => (setLink(next), next === 'live' && refresh())), []);
  return (
    <>
      <nav aria-label="Sections">
        <span class="brand">
          <img src="/icon.svg" alt="" />
          Holon
        </span>
        {Object.entries(SECTIONS).map(([name, title]) => (
          <a key={name} href={`#/${name}`} aria-current={name === section ? 'page' : undefined}>
            {title}
            {name === 'inbox' && waiting > 0 && <span class="count">{waiting > 99 ? '99+' : waiting}</span>}
          </a>
        ))}
        <span class={`link ${link}`} role="status">
          {LINKS[link]}
        </span>
      </nav>
      <main>
        <Section key={`${section}/${id}`} name={section} id={id} />
      </main>
    </>
  );
}

render(<App />, document.body);

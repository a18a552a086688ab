import type { Page } from 'holon-runtime/protocol';
import { type ComponentChildren, Fragment, type JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { CallError } from './client.ts';
import { type Query, refresh, useQuery } from './hooks.ts';
import { useSteadiness } from './steady.ts';

export type View = JSX.Element | null;

const TONES: Readonly<Record<string, string>> = {
  good: 'completed succeeded ok approved good',
  bad: 'failed error rejected needs-decision poor',
  busy: 'running ready',
  wait: 'waiting needs-approval paused interrupted incomplete',
};

export function toneOf(status: string): string {
  return Object.keys(TONES).find((tone) => TONES[tone]?.split(' ').includes(status)) ?? 'plain';
}

export function Badge({ status }: { status: string }): View {
  return <span class={`badge ${toneOf(status)}`}>{status.replaceAll('-', ' ')}</span>;
}

export function Ago({ at }: { at: string }): View {
  const minutes = Math.round((Date.now() - Date.parse(at)) / 60_000);
  const day = new Date(at).toLocaleDateString(undefined, { dateStyle: 'medium' });
  const text =
    minutes < 0 || minutes >= 24 * 60
      ? day
      : minutes >= 60
        ? `${Math.round(minutes / 60)} h ago`
        : minutes >= 1
          ? `${minutes} min ago`
          : 'just now';
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {text}
    </time>
  );
}

export function Heading({
  title,
  sub,
  children,
}: {
  title: string;
  sub?: ComponentChildren;
  children?: ComponentChildren;
}): View {
  document.title = `${title} · Holon`;
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {sub && <p class="sub">{sub}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </header>
  );
}

export function Empty({
  title,
  command,
  children,
}: {
  title: string;
  command?: string;
  children: ComponentChildren;
}): View {
  return (
    <div class="empty card">
      <h2>{title}</h2>
      <p>{children}</p>
      {command && <pre>{command}</pre>}
    </div>
  );
}

export function Problem({ error }: { error: CallError | undefined }): View {
  return error ? (
    <p class="problem" role="alert">
      {error.message} {error.fix}
    </p>
  ) : null;
}

export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => View;
}): View {
  if (query.error) return <Problem error={query.error} />;
  return query.data === undefined ? <p class="sub">Loading…</p> : children(query.data);
}

/** A button that makes a call, and says so if that is refused. It takes no click just after it has appeared or moved. */
export function Act({
  act,
  tone = '',
  children,
}: {
  act: () => Promise<unknown>;
  tone?: string;
  children: ComponentChildren;
}): View {
  const [state, setState] = useState<{ busy?: boolean; error?: CallError }>({});
  const { ref, steady, isSteady } = useSteadiness<HTMLButtonElement>();
  function press({ detail: clicks }: MouseEvent): void {
    // A key has no clicks, and goes to the button that has the focus wherever that is.
    if (clicks > 1 || (clicks === 1 && !isSteady())) return;
    setState({ busy: true });
    void act()
      .then(
        () => setState({}),
        (error: CallError) => setState({ error }),
      )
      .then(refresh);
  }
  return (
    <>
      <button
        ref={ref}
        type="button"
        class={tone}
        aria-disabled={!steady}
        disabled={state.busy}
        onClick={press}
      >
        {children}
      </button>
      <Problem error={state.error} />
    </>
  );
}

/** A live list, a page at a time. */
export function Pages<Item>({
  load,
  children,
}: {
  load: (cursor: string | undefined) => Promise<Page<Item>>;
  children: (items: readonly Item[], isFirst: boolean) => View;
}): View {
  const [cursors, setCursors] = useState<string[]>([]);
  const query = useQuery(
    async () => ({ ...(await load(cursors.at(-1))), page: cursors.length }),
    [cursors],
    1500,
  );
  return (
    <Loaded query={query}>
      {({ items, nextCursor, page }) => (
        <>
          <Fragment key={page}>{children(items, page === 0)}</Fragment>
          <div class="actions pager">
            {cursors.length > 0 && (
              <button type="button" onClick={() => setCursors(cursors.slice(0, -1))}>
                Previous page
              </button>
            )}
            {nextCursor && (
              <button type="button" onClick={() => setCursors([...cursors, nextCursor])}>
                Next page
              </button>
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}

export function Paged<Item>({
  load,
  empty,
  children,
}: {
  load: (cursor: string | undefined) => Promise<Page<Item>>;
  empty: View;
  children: (item: Item) => View;
}): View {
  return (
    <Pages load={load}>
      {(items, isFirst) =>
        items.length === 0 && isFirst ? empty : <ul class="rows card">{items.map(children)}</ul>
      }
    </Pages>
  );
}

/** With `whole`, nothing is cut: nobody should approve what they cannot see. */
export function Code({ value, whole }: { value: unknown; whole?: boolean }): View {
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
  // Characters that reorder or hide text are shown by their numbers.
  const shown = (whole || text.length <= 20_000 ? text : `${text.slice(0, 20_000)}…`).replace(
    /[\u202a-\u202e\u2066-\u2069\u200b]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16)}`,
  );
  return (
    <pre tabIndex={0} class={whole ? 'whole' : undefined}>
      {shown}
    </pre>
  );
}

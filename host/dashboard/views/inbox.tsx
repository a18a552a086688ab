import { call } from '../client.ts';
import { Empty, Heading, Pages, type View } from '../parts.tsx';
import { Decisions } from './decisions.tsx';

export function Inbox(): View {
  return (
    <>
      <Heading title="Inbox" sub="What waits for a person, the oldest first." />
      <Pages load={(cursor) => call('inbox/list', { limit: 50, cursor })}>
        {(items, isFirst) => (
          <>
            <Decisions items={items} />
            {items.length === 0 && isFirst && (
              <Empty title="Nothing is waiting for you">
                Approvals, gates, questions and steps that were cut off appear here as they come.
              </Empty>
            )}
          </>
        )}
      </Pages>
    </>
  );
}

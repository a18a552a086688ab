import { type CallMiddleware, type ContractDispatcher, createDispatcher } from 'holon-runtime/rpc';
import { indexer } from './contract.ts';

export function createIndexer(use: CallMiddleware[] = []): ContractDispatcher<typeof indexer> {
  const files = new Map<string, string[]>();
  let holder: string | undefined;

  return createDispatcher({
    ...indexer,
    use,
    // Each connection remembers its files, which leave the index when it ends.
    state: () => ({ open: new Set<string>() }),
    onClose: ({ open }) => open.forEach((uri) => files.delete(uri)),
    handlers: {
      'file/changed'({ uri, text }, { state, peer }) {
        state.open.add(uri);
        files.set(uri, text.split(/\r?\n/));
        peer.notify('index/progress', { files: files.size });
      },

      async *'search/run'({ query }) {
        for (const [uri, lines] of files)
          for (const [index, text] of lines.entries())
            if (text.includes(query)) yield { uri, line: index + 1, text };
        return { files: files.size };
      },

      async 'index/clear'(_, { peer, identity, signal, error }) {
        if (holder) throw error('index_locked', 'Another call is clearing the index.', { holder });
        holder = typeof identity === 'string' ? identity : 'local';
        try {
          const cleared = await peer.call('ui/confirm', { text: `Forget ${files.size} files?` }, { signal });
          if (cleared) files.clear();
          return { cleared };
        } finally {
          holder = undefined;
        }
      },
    },
  });
}

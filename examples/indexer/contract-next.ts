/** A later version with a mistake in it, for `holon contract diff` to find. */
import { defineContract, method, Type } from 'holon-runtime/rpc';
import { indexer } from './contract.ts';

export default defineContract({
  ...indexer,
  version: '1.1.0',
  methods: {
    ...indexer.methods,
    'index/clear': method({
      summary: 'Forget the files under a folder, if the user agrees.',
      effect: 'write',
      params: Type.Object({ folder: Type.String() }),
      result: Type.Object({ cleared: Type.Boolean(), files: Type.Integer() }),
      errors: ['index_locked'],
      example: { folder: 'file:///project' },
    }),
  },
});

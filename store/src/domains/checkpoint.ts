import * as Type from 'typebox';
import { FreeForm } from '#protocol';
import { RecordTable } from '../record-table.ts';

/** How far a transcript has been imported. It commits with the records, and goes with their goal. */
const Checkpoint = Type.Object({
  id: Type.String(),
  thread: Type.String(),
  goalId: Type.String(),
  offset: Type.Integer(),
  /** Of the bytes just before the offset, to tell a file that has grown from one that has changed. */
  tailHash: Type.String(),
  tailBytes: Type.Integer(),
  state: FreeForm('What the format’s reader remembers.'),
  createdAt: Type.String(),
});
export type Checkpoint = Type.Static<typeof Checkpoint>;

export const checkpoints = new RecordTable<Checkpoint>('checkpoints', 'checkpoint', Checkpoint);

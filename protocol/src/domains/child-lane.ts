import * as Type from 'typebox';
import { changingRecordFields, Id, Name, Nullable, Text } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists } from '../shapes.ts';
import { goalId } from './goal.ts';
import { endedAt, onlyOfTurn, turnId, WorkStatus } from './turn.ts';

export const laneId = Id('The child lane that this happened in.');

const id = Id('The lane’s id.');
const parentLaneId = Id('The lane that spawned this one.');
const spawnCallId = Name('The callId of the tool call that spawned it.');
const label = Text('What the lane is for.');

export const ChildLane = Type.Object(
  {
    id,
    goalId,
    status: WorkStatus,
    label: Nullable(label),
    turnId: Nullable(turnId),
    parentLaneId: Nullable(parentLaneId),
    spawnCallId: Nullable(spawnCallId),
    endedAt,
    ...changingRecordFields,
  },
  { title: 'ChildLane' },
);
export type ChildLane = Type.Static<typeof ChildLane>;

export const childLaneMethods = {
  'child-lane/create': methodDefinition(() => ({
    summary: 'Open a lane for a sub-agent. It may outlive its turn.',
    ...creates(ChildLane, {
      goalId,
      turnId: Type.Optional(turnId),
      parentLaneId: Type.Optional(parentLaneId),
      spawnCallId: Type.Optional(spawnCallId),
      label: Type.Optional(label),
    }),
    example: { id: 'lane-1', goalId: 'fix-login', turnId: 'turn-1', label: 'Search the logs' },
  })),
  'child-lane/list': methodDefinition(() => ({
    summary: 'List a goal’s lanes.',
    remoteScope: 'remote-read-continuity',
    ...lists(ChildLane, {
      goalId,
      turnId: onlyOfTurn,
      parentLaneId: Type.Optional(Id('Only lanes that this one spawned.')),
      status: Type.Optional(WorkStatus),
    }),
    example: { goalId: 'fix-login' },
  })),
  'child-lane/set-status': methodDefinition(() => ({
    summary: 'Mark a lane as waiting, running again, or ended.',
    ...changes(ChildLane, { id, status: WorkStatus }),
    example: { id: 'lane-1', status: 'completed' },
  })),
};
export type ChildLaneMethods = MethodsOf<typeof childLaneMethods>;

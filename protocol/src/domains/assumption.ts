import * as Type from 'typebox';
import { changingRecordFields, Id, Name, OneOf } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists, reads } from '../shapes.ts';
import { goalId } from './goal.ts';

const id = Id('The assumption’s id.');
const text = Name('What is assumed.');
const status = OneOf(
  ['open', 'confirmed', 'rejected'],
  'The last two are final. A rejected one blocks the goal’s runs.',
);

export const Assumption = Type.Object(
  { id, goalId, status, text, ...changingRecordFields },
  { title: 'Assumption' },
);
export type Assumption = Type.Static<typeof Assumption>;

export const assumptionMethods = {
  'assumption/create': methodDefinition(() => ({
    summary: 'Note something that the work takes for granted.',
    ...creates(Assumption, { goalId, text }),
    example: { id: 'clock-is-right', goalId: 'fix-login', text: 'The server’s clock is right.' },
  })),
  'assumption/read': methodDefinition(() => ({
    summary: 'Read one assumption.',
    ...reads(Assumption, { id }),
    example: { id: 'clock-is-right' },
  })),
  'assumption/list': methodDefinition(() => ({
    summary: 'List a goal’s assumptions.',
    ...lists(Assumption, { goalId, status: Type.Optional(status) }),
    example: { goalId: 'fix-login' },
  })),
  'assumption/set-status': methodDefinition(() => ({
    summary: 'Confirm or reject an assumption.',
    ...changes(Assumption, { id, status }),
    example: { id: 'clock-is-right', status: 'confirmed' },
  })),
};
export type AssumptionMethods = MethodsOf<typeof assumptionMethods>;

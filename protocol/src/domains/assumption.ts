import * as Type from 'typebox';
import { changingRecordFields, creationFields, Id, Name, OneOf } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { listFields, PageOf } from '../paging.ts';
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
    effect: 'write',
    params: Type.Object({ goalId, text, ...creationFields }),
    result: Assumption,
    errors: ['not_found', 'conflict'],
    example: { id: 'clock-is-right', goalId: 'fix-login', text: 'The server’s clock is right.' },
  })),
  'assumption/read': methodDefinition(() => ({
    summary: 'Read one assumption.',
    effect: 'read',
    params: Type.Object({ id }),
    result: Assumption,
    errors: ['not_found'],
    example: { id: 'clock-is-right' },
  })),
  'assumption/list': methodDefinition(() => ({
    summary: 'List a goal’s assumptions.',
    effect: 'read',
    params: Type.Object({ goalId, status: Type.Optional(status), ...listFields }),
    result: PageOf(Assumption),
    errors: ['not_found'],
    example: { goalId: 'fix-login' },
  })),
  'assumption/set-status': methodDefinition(() => ({
    summary: 'Confirm or reject an assumption.',
    effect: 'write',
    params: Type.Object({ id, status }),
    result: Assumption,
    errors: ['not_found', 'invalid_state'],
    example: { id: 'clock-is-right', status: 'confirmed' },
  })),
};
export type AssumptionMethods = MethodsOf<typeof assumptionMethods>;

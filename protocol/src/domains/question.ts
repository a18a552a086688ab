import * as Type from 'typebox';
import { changingRecordFields, Flag, Id, Name, Nullable, OneOf } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists, reads } from '../shapes.ts';
import { goalId } from './goal.ts';

const id = Id('The question’s id.');
const text = Name('What is asked.');
const options = Type.Array(Name('An answer.'), { description: 'Suggested answers.', maxItems: 100 });
const blocking = Flag('Whether the goal’s runs are held up while it is open.');
const answer = Name('The answer. It need not be one of the options.');
const status = OneOf(
  ['open', 'deferred', 'answered'],
  'A deferred question holds nothing up, and can still be answered.',
);

export const Question = Type.Object(
  {
    id,
    goalId,
    status,
    text,
    blocking,
    answer: Nullable(answer),
    options: Nullable(options),
    ...changingRecordFields,
  },
  { title: 'Question' },
);
export type Question = Type.Static<typeof Question>;

export const questionMethods = {
  'question/create': methodDefinition(() => ({
    summary: 'Ask a person something.',
    ...creates(Question, {
      goalId,
      text,
      options: Type.Optional(options),
      blocking: Type.Optional(blocking),
    }),
    example: { id: 'which-browser', goalId: 'fix-login', text: 'Which browser fails?' },
  })),
  'question/read': methodDefinition(() => ({
    summary: 'Read one question.',
    ...reads(Question, { id }),
    example: { id: 'which-browser' },
  })),
  'question/list': methodDefinition(() => ({
    summary: 'List questions.',
    ...lists(Question, { goalId: Type.Optional(goalId), status: Type.Optional(status) }),
    example: { status: 'open' },
  })),
  'question/defer': methodDefinition(() => ({
    summary: 'Put a question off.',
    ...changes(Question, { id }),
    example: { id: 'which-browser' },
  })),
  'question/answer': methodDefinition(() => ({
    summary: 'Answer a question, for good.',
    ...changes(Question, { id, answer }),
    example: { id: 'which-browser', answer: 'All of them' },
  })),
};
export type QuestionMethods = MethodsOf<typeof questionMethods>;

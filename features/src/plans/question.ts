import { type Context, type FeatureHandlers, logChange, requireState, wakeRuns } from '#engine';
import type { Question, QuestionMethods } from '#protocol';
import { goals, questions } from '#store';

export const questionHandlers: FeatureHandlers<QuestionMethods> = {
  async 'question/create'(params, context) {
    const { goalId, text, blocking = false, options = null } = params;
    await goals.mustExist(context, goalId);
    const { id, ...stamp } = context.stamp(params);
    await logChange(context, 'question-asked', { goalId }, { questionId: id, blocking });
    return questions.insert(context, {
      id,
      goalId,
      status: 'open',
      text,
      blocking,
      answer: null,
      options,
      ...stamp,
      updatedAt: context.now,
    });
  },

  'question/read': ({ id }, context) => questions.read(context, id),

  async 'question/list'({ goalId, status, ...paging }, context) {
    await goals.mustExist(context, goalId);
    return questions.list(context, { goalId, status }, paging);
  },

  'question/defer': ({ id }, context) => settle(context, id, 'deferred', null),

  'question/answer': ({ id, answer }, context) => settle(context, id, 'answered', answer),
};

async function settle(
  context: Context,
  id: string,
  status: Question['status'],
  answer: string | null,
): Promise<Question> {
  const question = await questions.read(context, id);
  if (question.status === status && question.answer === answer) return question;
  requireState(questions.noun, question, ['open', 'deferred'], 'Ask a new question.');
  if (question.blocking) await wakeRuns(context, question.goalId);
  return questions.update(context, question, { status, answer, updatedAt: context.now });
}

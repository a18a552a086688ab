import { flagsOf, flagWords } from '#contract-tools';
import type { JsonObject, Method } from '#protocol';

/** Discovery is listed beside the call that it serves, and a person in a hurry types `holon resume`. */
const NOUNS: Readonly<Record<string, string | undefined>> = {
  'runtime-capability': 'runtime-tool',
  'resume-decision': 'resume',
};

export function commandName(method: string): [noun: string, verb: string] {
  const [noun = '', verb = ''] = method.split('/');
  if (noun === 'workspace-observation-capture')
    return ['workspace-observation', `capture-${verb.split('-')[0]}`];
  return [NOUNS[noun] ?? noun, verb];
}

/** The reverse: the words of the command that makes this call. */
export function commandWords(name: string, definition: Method, params: JsonObject): string[] {
  const words: string[] = commandName(name);
  if (typeof params.id === 'string') words.push(params.id);
  return [...words, ...flagWords(flagsOf(definition), { ...params, id: undefined })];
}

import type { CommanderError } from 'commander';
import { HolonError } from '#protocol';

export function usageError({ code, message }: CommanderError, commandPath: string): HolonError {
  const [first = '', suggestion] = message.replace(/^error: /, '').split('\n(');
  const what =
    code === 'commander.help' ? 'A command is missing' : first.charAt(0).toUpperCase() + first.slice(1);
  const help = `Run "${commandPath} --help" for the usage.`;
  return new HolonError('invalid_params', what.endsWith('.') ? what : `${what}.`, {
    fix: suggestion ? `${suggestion.slice(0, -1)} ${help}` : help,
  });
}

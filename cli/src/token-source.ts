import { readText, usage } from '#contract-tools';
import type { GlobalOptions } from './invocation.ts';

const HOW = 'Name an environment variable with --remote-token-env, or a file with --token-file.';

/** No message repeats what was passed to these flags, in case it was the token itself. */
export async function readToken({ remoteTokenEnv, tokenFile }: GlobalOptions): Promise<string | undefined> {
  if (remoteTokenEnv !== undefined && tokenFile !== undefined) {
    throw usage('--remote-token-env and --token-file are both given.', 'Give only one of them.');
  }
  if (remoteTokenEnv !== undefined) {
    const token = process.env[remoteTokenEnv]?.trim();
    // Removed, so that no child process inherits it.
    delete process.env[remoteTokenEnv];
    if (token) return token;
    throw usage(
      `The variable that --remote-token-env names is ${token === undefined ? 'not set' : 'empty'}.`,
      'Export a long random token, and pass the variable’s name without a $.',
    );
  }
  if (tokenFile === undefined) return undefined;
  const text = await readText(tokenFile, '--token-file').catch(() => undefined);
  if (text?.trim()) return text.trim();
  throw usage(
    `The file that --token-file names ${text === undefined ? 'cannot be read as text' : 'is empty'}.`,
    'Put a long random token in a file that only you can read, and pass its path.',
  );
}

export async function requireToken(options: GlobalOptions): Promise<string> {
  const token = await readToken(options);
  if (token === undefined) throw usage('A bearer token is needed.', HOW);
  return token;
}

import {
  type ChildProcessWithoutNullStreams,
  type SpawnOptionsWithoutStdio,
  spawn,
} from 'node:child_process';
import { PassThrough } from 'node:stream';

/**
 * `spawn`, for a child that always has its three pipes. When the system is out of file descriptors Node returns
 * one without them, and reports that only afterwards, by the events `error` and `close`.
 */
export function startProcess(
  command: string,
  args: readonly string[],
  options: SpawnOptionsWithoutStdio,
): ChildProcessWithoutNullStreams {
  const child = spawn(command, args, options);
  return child.stdout
    ? child
    : Object.assign(child, {
        stdin: new PassThrough().resume(),
        stdout: new PassThrough().end(),
        stderr: new PassThrough().end(),
      });
}

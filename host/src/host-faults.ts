import { toHolonError } from '#protocol';
import type { HostInfo } from './state-folder.ts';

const ANSWER_MS = 3000;

/** What a running host says is wrong. It may know more than a new process can, such as that its file was deleted. */
export async function hostFaults({ pid, socket }: Partial<HostInfo>): Promise<string[]> {
  // It is still starting.
  if (socket === undefined) return [];
  const { connectClient } = await import('holon-runtime/transport');
  const client = await connectClient({ url: `unix://${socket}`, connectTimeoutMs: ANSWER_MS }).catch(
    () => undefined,
  );
  if (client === undefined) return [`The host, process ${pid}, does not answer. It may be stopped.`];
  return client
    .call('runtime/status')
    .then(
      ({ degradedReasons }) => degradedReasons,
      (error: unknown) => [toHolonError(error).message],
    )
    .finally(() => client.close());
}

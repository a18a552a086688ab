import type { RuntimeStatus } from '#protocol';
import type { Connections } from '#transport';

/** In Prometheus's text format. No label holds anything that a caller stored. */
export function metricsText(status: RuntimeStatus, connections: Connections): string {
  const metric = (name: string, help: string, values: number | Record<string, number>): string => {
    const samples =
      typeof values === 'number'
        ? [`${name} ${values}`]
        : Object.entries(values).map(([labels, value]) => `${name}{${labels}} ${value}`);
    return [
      `# HELP ${name} ${help}`,
      `# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}`,
      ...samples,
      '',
    ].join('\n');
  };
  const { requests, errors, remoteAuthFailures, remoteForbidden } = connections.counters;
  const { user, system } = process.cpuUsage();
  const byKind = (['socket', 'tcp-readonly', 'websocket'] as const).map((kind) => [
    `kind="${kind}"`,
    connections.count(kind),
  ]);
  return [
    metric('holon_work_queued', 'Work that is ready to start.', status.queued),
    metric('holon_work_active', 'Work that is running.', status.active),
    metric('holon_work_pending', 'Things that wait for a person.', status.pending),
    metric('holon_lag_seconds', 'The age of the oldest work that is ready or overdue.', status.lagMs / 1000),
    metric('holon_backpressure', '1 while writes are queueing.', Number(status.backpressure)),
    metric('holon_degraded', '1 while the store is failing writes.', Number(status.degraded)),
    metric('holon_connections', 'Open connections.', Object.fromEntries(byKind)),
    metric('holon_requests_total', 'Calls received.', requests),
    metric('holon_errors_total', 'Replies that were errors.', errors),
    metric('holon_remote_auth_failures_total', 'Handshakes refused for their token.', remoteAuthFailures),
    metric('holon_remote_forbidden_total', 'Calls refused as outside the remote scope.', remoteForbidden),
    metric('process_cpu_seconds_total', 'CPU time, of user and system.', (user + system) / 1e6),
    metric('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
  ].join('');
}

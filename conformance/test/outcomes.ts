import { without } from '#testing';
import { loadCases } from '../src/load-cases.ts';

/** By case id, without the mark of a case that ran in-process: whatever is not a pass, and `not run`. */
export function exceptions(results) {
  const byId = new Map(results.map((result) => [result.id.replace(' (in-process)', ''), result]));
  return Object.fromEntries(
    loadCases()
      .map(({ id }) => [id, byId.get(id) ?? { status: 'not run' }])
      .filter(([, { status }]) => status !== 'passed')
      .map(([id, { status, message }]) => [id, status === 'failed' ? message : status]),
  );
}

function casesAre(status, matches) {
  return Object.fromEntries(
    loadCases()
      .filter(matches)
      .map(({ id }) => [id, status]),
  );
}

export const skippedHere = casesAre('skipped', ({ id }) => id.startsWith('rust-build/') && without('cargo'));

/** Those that send raw frames, call a method of the connection itself, or open connections of their own. */
export const needWire = casesAre(
  'not run',
  ({ steps, connections }) =>
    Object.keys(connections).length > 0 ||
    steps.some(
      ({ call, pages }) => !pages && (!call || /^(runtime\/initialize|transport\/|rpc\.)/.test(call)),
    ),
);

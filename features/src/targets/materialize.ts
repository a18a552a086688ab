/** From a capture to a target, a map and a binding. It is one write, so a refusal at any point leaves nothing. */
import { isDeepStrictEqual } from 'node:util';
import { blocked, type Context } from '#engine';
import {
  type BridgeBinding,
  type Capture,
  type HolonError,
  type ObservationMethods,
  type ParamsOf,
  quote,
  type ResultOf,
  type SurfaceMap,
  type TargetDescriptor,
} from '#protocol';
import { bridgeBindings, captures, surfaceMaps, targets } from '#store';
import { newestMap } from './target.ts';

type Materialize = ObservationMethods['workspace-observation-capture/materialize-target-surface'];
type Created = ResultOf<Materialize>['created'];

const LANE = 'desktop-semantic';

function unfit(kind: string, message: string, otherwise: string): HolonError {
  return blocked([{ kind, message }], `${otherwise} Nothing was stored.`);
}

export async function materialize(
  { id, targetKey, surfaceMapKey, bridge = true }: ParamsOf<Materialize>,
  context: Context,
): Promise<ResultOf<Materialize>> {
  const seen = await captures.read(context, id);
  const created: Created = [];
  const target = await targetFor(context, seen, targetKey, created);
  const surfaceMap = await mapFor(context, seen, target, surfaceMapKey, created);
  const binding = bridge ? await bindingFor(context, seen, target, created) : null;
  const capture = await captures.update(context, seen, {
    targetId: target.id,
    surfaceMapId: surfaceMap.id,
    bindingId: binding?.id ?? seen.bindingId,
  });
  return { capture, target, surfaceMap, binding, created };
}

async function targetFor(
  context: Context,
  { workspaceId, process, targetId }: Capture,
  wanted: string | undefined,
  created: Created,
): Promise<TargetDescriptor> {
  const linked = targetId === null ? undefined : await targets.read(context, targetId);
  const key = wanted ?? linked?.key ?? process;
  if (linked && linked.key !== key)
    throw unfit(
      'capture-linked',
      `The capture is already linked to the target ${quote(linked.key)}.`,
      'Leave targetKey out.',
    );
  const known = linked ?? (await targets.find(context, { workspaceId, key }));
  if (known && known.kind !== 'desktop')
    throw unfit(
      'target-kind-mismatch',
      `The target ${quote(key)} is of kind ${known.kind}, not desktop.`,
      'Give another targetKey.',
    );
  if (known) return known;
  created.push('target');
  return targets.create(context, { workspaceId, key, kind: 'desktop', identity: { process } });
}

/** A window that has changed gets a newer map under the same key. */
async function mapFor(
  context: Context,
  capture: Capture,
  { id: targetId }: TargetDescriptor,
  wanted: string | undefined,
  created: Created,
): Promise<SurfaceMap> {
  const linked =
    capture.surfaceMapId === null ? undefined : await surfaceMaps.read(context, capture.surfaceMapId);
  if (linked && (wanted ?? linked.key) === linked.key) return linked;
  const { elements, windowTitle, process } = capture;
  const key = wanted ?? (windowTitle.slice(0, 512).toWellFormed() || process);
  const known = await newestMap(context, targetId, key);
  if (known && known.kind !== 'desktop')
    throw unfit(
      'surface-kind-mismatch',
      `The map ${quote(key)} is of kind ${quote(known.kind)}, not desktop.`,
      'Give another surfaceMapKey.',
    );
  // Only the target's newest map counts, so a window that comes back to the front needs one again.
  const counts = known?.id === (await newestMap(context, targetId))?.id;
  if (known && counts && isDeepStrictEqual(known.elements, elements)) return known;
  created.push('surfaceMap');
  return surfaceMaps.create(context, { targetId, key, kind: 'desktop', elements });
}

async function bindingFor(
  context: Context,
  capture: Capture,
  { id: targetId, workspaceId, key }: TargetDescriptor,
  created: Created,
): Promise<BridgeBinding> {
  // The lanes come as the JSON that is stored, which spares loading each binding whole.
  const bindings = await bridgeBindings.pick(context, { targetId }, ['id', 'supportedLanes']);
  const fitting = bindings.findLast(({ supportedLanes }) => supportedLanes.includes(`"${LANE}"`));
  if (fitting) return bridgeBindings.read(context, fitting.id);
  const bridgeKey = `desktop:${key}`.slice(0, 512).toWellFormed();
  const taken = await bridgeBindings.newest(context, { workspaceId, bridgeKey });
  if (taken) {
    const [kind, fault] =
      taken.targetId === targetId
        ? ['lane-mismatch', `lacks the lane ${LANE}`]
        : ['linkage-mismatch', 'is of another target'];
    throw unfit(
      kind,
      `The binding ${quote(bridgeKey)} ${fault}.`,
      `Bind the target to a ${LANE} bridge yourself, or turn bridge off.`,
    );
  }
  created.push('binding');
  const lanes = { supportedLanes: [LANE], preferredLane: LANE } satisfies Partial<BridgeBinding>;
  return bridgeBindings.create(context, {
    workspaceId,
    targetId,
    bridgeKey,
    ...lanes,
    evidenceRefs: [capture.id],
  });
}

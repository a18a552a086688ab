import { checkPlace, type FeatureHandlers, logChange, sha256 } from '#engine';
import { envelopeBytes, invalidParam, type SessionArtifactMethods, wireBytes } from '#protocol';
import { readArtifactBody, sessionArtifacts, storeArtifactBody } from '#store';

export const sessionArtifactHandlers: FeatureHandlers<SessionArtifactMethods> = {
  async 'session-artifact/create'(params, context) {
    const body = decodeBody(params);
    await checkPlace(context, params);
    const bodyKind = params.text === undefined ? 'binary' : 'text';
    const artifact = await sessionArtifacts.create(context, {
      ...params,
      bytes: body.length,
      bodyKind,
      sha256: sha256(body),
    });
    await storeArtifactBody(context.tx, { artifactId: artifact.id, body });
    await logChange(context, 'artifact-created', params, { artifactId: artifact.id });
    return artifact;
  },

  async 'session-artifact/read'({ id, offset = 0, length = Number.POSITIVE_INFINITY }, context) {
    const artifact = await sessionArtifacts.read(context, id);
    const room = Math.max(4, context.limits.maxFrameBytes - envelopeBytes - wireBytes(artifact));
    // Base64 spends four bytes on three.
    const count = Math.min(length, artifact.bytes - offset, Math.floor(room / 4) * 3);
    const bytes = count > 0 ? await readArtifactBody(context, id, offset, count) : Buffer.alloc(0);
    const base64 = bytes.toString('base64');
    const end = offset + bytes.length;
    const whole = artifact.bodyKind === 'text' && offset === 0 && end === artifact.bytes;
    const text = whole && base64.length + bytes.length <= room ? bytes.toString() : null;
    return {
      ...artifact,
      offset,
      nextOffset: end < artifact.bytes ? end : null,
      base64,
      text: base64.length + wireBytes(text) <= room ? text : null,
    };
  },

  async 'session-artifact/list'({ goalId, turnId, ...paging }, context) {
    await checkPlace(context, { goalId, turnId });
    return sessionArtifacts.list(context, { goalId, turnId }, paging);
  },
};

function decodeBody({ text, base64 }: { text?: string; base64?: string }): Buffer {
  const fix = 'Give the body as either text or base64.';
  if (base64 === undefined) {
    if (text === undefined) throw invalidParam('/text', 'is required when there is no base64', fix);
    return Buffer.from(text);
  }
  if (text !== undefined) throw invalidParam('/base64', 'cannot be given together with text', fix);

  // Buffer skips what it cannot decode, so only a round trip shows that nothing was dropped.
  const digits = base64.replace(/\s+/g, '');
  const body = Buffer.from(digits, 'base64');
  if (body.toString('base64') === digits.padEnd(Math.ceil(digits.length / 4) * 4, '=')) return body;
  throw invalidParam('/base64', 'is not base64', 'Use the standard alphabet: A-Z, a-z, 0-9, + and /.');
}

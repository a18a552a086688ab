import { isJsonObject } from '#protocol';

/** `node:crypto` is fetched on first use: loading it would add to the start of every process. */
export function sha256(data: string | Uint8Array): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', data as string | Buffer);
}

/** The same text whatever the order of an object's fields, which some languages do not keep. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    isJsonObject(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
}

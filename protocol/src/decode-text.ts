/** A byte order mark picks the encoding and is not part of the text. Nothing means that it is not text. */
export function decodeText(bytes: Buffer): string | undefined {
  // Windows PowerShell writes UTF-16 when it redirects.
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

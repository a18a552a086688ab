/** The flags for remote readers, as options of `listen`. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { invalidParam, type RemoteScope, remoteScopes } from '#protocol';
import {
  BearerToken,
  isLoopback,
  Listener,
  type ListenOptions,
  parseAddress,
  type TlsIdentity,
} from '#transport';

export interface RemoteOptions {
  readonly bind: string;
  readonly token: string;
  readonly scope?: RemoteScope;
  readonly allowNonLoopback?: boolean;
  readonly tls?: { readonly cert: string; readonly key: string };
}

const IDENTITY = 'remote reader';

export class Remote {
  readonly url: string;
  readonly options: ListenOptions;
  readonly #paths: RemoteOptions['tls'];
  #token: BearerToken;

  constructor({ bind: address, token, scope, allowNonLoopback, tls }: RemoteOptions) {
    if (!isLoopback(parseAddress(address, '/tcp').host) && !allowNonLoopback)
      throw invalidParam(
        '/tcp',
        'is not a loopback address',
        'Add --allow-non-loopback, and with it --tls-cert and --tls-key.',
      );
    const grant = {
      identity: IDENTITY,
      access: 'read-only',
      scopes: scope === 'observe' ? remoteScopes : undefined,
    } as const;
    this.url = `${tls ? 'tls' : 'tcp'}://${address}`;
    this.#token = new BearerToken(token);
    this.#paths = tls;
    this.options = {
      authenticate: (given) => (this.#token.accepts(given) ? grant : undefined),
      tls: tls && readTls(tls),
      allowNonLoopback,
    };
  }

  /** Returns how many connections went with the old token. */
  reload(listener: Listener, token: string): number {
    if (this.#token.accepts(token)) return 0;
    this.#token = new BearerToken(token);
    const readers = listener.peers.filter(({ identity }) => identity === IDENTITY);
    for (const reader of readers) reader.close();
    return readers.length;
  }

  reloadCertificate(listener: Listener): void {
    if (this.#paths) listener.setTls(readTls(this.#paths));
  }
}

function readTls(paths: { readonly cert: string; readonly key: string }): TlsIdentity {
  function loaded<Value>(
    option: string,
    path: string,
    what: string,
    parse: (pem: Buffer) => Value,
  ): [Buffer, Value] {
    try {
      const pem = readFileSync(path);
      return [pem, parse(pem)];
    } catch (error) {
      const { syscall, code } = error as NodeJS.ErrnoException;
      throw invalidParam(
        option,
        syscall ? `cannot be read (${code})` : `is not ${what}`,
        'Give a certificate and its key as PEM files, with no passphrase.',
      );
    }
  }
  const [cert, certificate] = loaded(
    '/tlsCert',
    paths.cert,
    'a PEM certificate',
    (pem) => new X509Certificate(pem),
  );
  const [key, privateKey] = loaded('/tlsKey', paths.key, 'a PEM private key', createPrivateKey);
  if (!certificate.checkPrivateKey(privateKey))
    throw invalidParam(
      '/tlsKey',
      'is not the key of that certificate',
      'Give the pair that was made together.',
    );
  if (Date.parse(certificate.validTo) < Date.now())
    throw invalidParam('/tlsCert', `expired on ${certificate.validTo}`, 'Renew it.');
  return { cert, key };
}

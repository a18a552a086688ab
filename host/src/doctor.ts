import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Runtime, type RuntimeOptions } from 'holon-runtime/runtime-core';
import { HolonError } from '#protocol';
import { engineOf, loadConfiguration, Secrets } from '#runtime-core';
import { describeLocation, integrityFaults, isDatabaseUrl, sqliteVersion } from '#store';
import { StateFolder } from './state-folder.ts';

export interface Check {
  readonly name: string;
  readonly status: 'ok' | 'warning' | 'failed';
  readonly detail: string;
  readonly fix: string | null;
}

type Finding = Omit<Check, 'name'>;

const ok = (detail: string): Finding => ({ status: 'ok', detail, fix: null });
const warning = (detail: string, fix: string): Finding => ({ status: 'warning', detail, fix });
const failed = (detail: string, fix: string): Finding => ({ status: 'failed', detail, fix });

/** Every check runs, whatever the others found. It creates nothing. */
export async function diagnose(
  database: string,
  stateDir: string | undefined,
  options: Pick<RuntimeOptions, 'autonomy' | 'policy'>,
): Promise<Check[]> {
  const checks: Record<string, () => Finding | Promise<Finding>> = {
    node() {
      const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
      return major > 20 || (major === 20 && minor >= 19)
        ? ok(process.version)
        : failed(`${process.version} is too old.`, 'Install Node 20.19 or later.');
    },
    'native-module': () =>
      ok(isDatabaseUrl(database) ? 'PostgreSQL needs none.' : `SQLite ${sqliteVersion()}`),
    database: () => checkDatabase(database),
    async configuration() {
      const { policy, secrets } = await loadConfiguration(options);
      const missing = new Secrets(secrets.value).missing;
      if (missing.length > 0)
        return warning(
          `These secrets are empty or unreadable: ${missing.join(', ')}.`,
          'Set their variables or files.',
        );
      return ok(
        `Autonomy ${policy.autonomy ?? 'ask'}, and ${policy.rules.length + policy.restrictions.length} policy rules.`,
      );
    },
    async adapters() {
      const runtime = await Runtime.open(':memory:', options);
      const capabilities = [...engineOf(runtime).services.capabilities.values()];
      await runtime.close();
      const lost = capabilities.filter(
        ({ argv }) => argv?.[0] && !argv[0].includes('${') && !canRun(argv[0]),
      );
      if (lost.length > 0)
        return warning(
          `Not found: ${lost.map(({ key, argv }) => `${argv?.[0]} (for ${key})`).join(', ')}.`,
          'Install them, or correct their commands in config.toml.',
        );
      return ok(
        `${capabilities.length} capabilities. ${canRun('cargo') ? 'cargo is there for Rust tools.' : 'Rust tools would need cargo.'}`,
      );
    },
    async host() {
      const host =
        stateDir === undefined ? null : new StateFolder(stateDir).hostOf(describeLocation(database));
      if (host === null)
        return warning(
          isDatabaseUrl(database)
            ? 'None was found by --state-dir. Unless one runs elsewhere, no timer or schedule fires.'
            : 'None is running, so no timer or schedule fires.',
          'If you use those, run "holon serve" or "holon service install".',
        );
      const { connectClient } = await import('holon-runtime/transport');
      const client = await connectClient({ url: `unix://${host.socket}`, connectTimeoutMs: 3000 });
      const { degradedReasons } = await client.call('runtime/status').finally(() => client.close());
      return degradedReasons[0]
        ? failed(degradedReasons[0], 'See the host’s stderr.')
        : ok(`Process ${host.pid} answers on ${host.socket}.`);
    },
  };
  const results: Check[] = [];
  for (const [name, check] of Object.entries(checks)) {
    try {
      results.push({ name, ...(await check()) });
    } catch (error) {
      results.push({
        name,
        ...failed((error as Error).message, (error instanceof HolonError && error.fix) || 'Report this.'),
      });
    }
  }
  return results;
}

async function checkDatabase(database: string): Promise<Finding> {
  const runtime = await Runtime.open(database, { create: false, config: false });
  const { initialized } = await runtime.call('runtime/status').finally(() => runtime.close());
  const { path } = runtime;
  if (!initialized) return warning(`There is none at ${path} yet.`, 'Run "holon initialize".');
  if (isDatabaseUrl(path))
    return ok(`${path} answers, in this version’s format. To check its files, use pg_amcheck.`);
  const faults = integrityFaults(path);
  if (faults.length > 0)
    return failed(`${path} is damaged: ${faults.join(' ')}`, 'Restore it from a backup.');
  const { mode } = statSync(path);
  if (process.platform !== 'win32' && mode & 0o077)
    return warning(`Other users can read ${path}.`, 'Make it private, with chmod 600.');
  return ok(`${path} is sound.`);
}

function canRun(program: string): boolean {
  const places = /[/\\]/.test(program)
    ? [program]
    : (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, program));
  return places.some((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return existsSync(`${path}.exe`);
    }
  });
}

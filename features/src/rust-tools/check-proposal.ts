/** What can be told about a tool without running anything. It keeps a build to its own folder, and is no sandbox. */
import { canonicalJson, CheckBudget, issuesAgainst, schemaFault, sha256 } from '#engine';
import {
  HolonError,
  isJsonObject,
  type Issue,
  type JsonObject,
  pointerTo,
  quote,
  type ToolProposal,
  wireBytes,
} from '#protocol';

const MAX_FILES = 64;
/** Leaves room in the record for diagnostics and test results. */
const MAX_PROPOSAL_BYTES = 1024 * 1024;
const MAX_ISSUES = 50;
const SAFE_PATH = /^(?!.{201})(\w[\w.-]*\/)*\w[\w.-]*$/;
/** Cargo would run these, or take its toolchain or its results from them. */
const RESERVED_PATH = /(^|\/)build\.rs$|^rust-toolchain(\.toml)?$|^target(\/|$)|\/cargo\.toml$/i;

type Add = (path: string, message: string) => unknown;

export interface Source {
  readonly files: Record<string, string>;
  readonly sourceHash: string;
}

export async function checkProposal(proposal: ToolProposal): Promise<Source> {
  const issues: Issue[] = [];
  const add: Add = (path, message) => issues.push({ path, message });
  const given = Array.isArray(proposal.files)
    ? proposal.files.map(({ path, content }) => [path, content] as const)
    : Object.entries(proposal.files);
  const files = Object.fromEntries(given);
  if (given.length > MAX_FILES) add('/files', `must be at most ${MAX_FILES}`);
  else if (wireBytes(proposal) > MAX_PROPOSAL_BYTES)
    add('/files', `and the rest of the proposal must be at most ${MAX_PROPOSAL_BYTES} bytes`);
  else {
    checkPaths(
      given.map(([path]) => path),
      add,
    );
    checkContract(proposal, add);
    files['Cargo.toml'] ??= '[package]\nname = "tool"\nversion = "0.1.0"\nedition = "2021"\n';
    await checkManifest(files, add);
  }
  const [first] = issues;
  if (first === undefined) return { files, sourceHash: sha256(canonicalJson(files)) };
  const more = issues.length > 1 ? ` (and ${issues.length - 1} more)` : '';
  throw new HolonError('invalid_params', `Invalid tool: ${first.path} ${first.message}${more}.`, {
    issues: issues.slice(0, MAX_ISSUES),
    fix: 'Correct each fault that is named. Nothing was stored.',
  });
}

function checkPaths(paths: readonly string[], add: Add): void {
  // Some file systems take two spellings for one file.
  const folded = paths.map((path) => path.toLowerCase());
  paths.forEach((path, index) => {
    const own = folded[index] as string;
    const fault = (why: string): unknown => add('/files', `has ${quote(path)}, ${why}`);
    if (!SAFE_PATH.test(path))
      fault(
        'which must be a plain relative path: letters, digits and . _ -, with no part starting with a dot',
      );
    else if (RESERVED_PATH.test(path))
      fault('but a tool may have no build script, toolchain file, target folder or second package');
    else if (
      folded.indexOf(own) !== index ||
      folded.some((other) => other.startsWith(`${own}/`)) ||
      (own === 'cargo.toml' && path !== 'Cargo.toml')
    )
      fault('which collides with another path');
  });
}

function checkContract({ inputSchema, outputSchema, tests }: ToolProposal, add: Add): void {
  const budget = new CheckBudget();
  for (const [name, schema, field] of [
    ['inputSchema', inputSchema, 'input'],
    ['outputSchema', outputSchema, 'expected'],
  ] as const) {
    const fault = schemaFault(schema);
    if (fault) add(`/${name}`, fault);
    for (const [index, test] of fault ? [] : tests.entries())
      for (const { path, message } of issuesAgainst(schema, test[field], budget))
        add(`/tests/${index}/${field}${path}`, message);
  }
}

export async function readManifest(files: Readonly<Record<string, string>>): Promise<JsonObject> {
  const { parse } = await import('smol-toml');
  return parse((files['Cargo.toml'] ?? '').replace(/^\uFEFF/, ''));
}

async function checkManifest(files: Readonly<Record<string, string>>, add: Add): Promise<void> {
  const at = pointerTo('/files', 'Cargo.toml');
  const manifest = await readManifest(files).catch(
    (error: Error) => void add(at, `is not TOML (${error.message.split('\n')[0]})`),
  );
  if (manifest === undefined) return;
  const table = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});
  const [own, lib] = [table(manifest.package), table(manifest.lib)];
  if (typeof own.name !== 'string') add(at, 'must have a [package] with a name');
  if (own.build) add(at, 'may name no build script');
  if (lib['proc-macro'] || lib.proc_macro) add(at, 'may not be a procedural macro');
  if (own.workspace || Object.keys(table(manifest.workspace)).length > 0)
    add(at, 'may not be part of a workspace');
  for (const key of ['patch', 'replace', 'cargo-features'])
    if (key in manifest) add(at, `may have no ${key}`);

  for (const section of [manifest, ...Object.values(table(manifest.target))]) {
    const dependencies = Object.entries(table(section)).flatMap(([key, value]) =>
      key.endsWith('dependencies') ? Object.entries(table(value)) : [],
    );
    for (const [name, spec] of dependencies)
      for (const kind of ['git', 'path'])
        if (kind in table(spec))
          add(at, `has the ${kind} dependency ${quote(name)}, which its hash would not cover`);
  }
  const programs = [manifest.bin ?? []].flat().map(table);
  if (programs.length > 1) add(at, 'must have one program, not several');
  for (const { path } of [...programs, lib])
    if (typeof path === 'string' && !Object.hasOwn(files, path))
      add(at, `names ${quote(path)}, which is not one of the files`);
  if (programs.length === 0 && !Object.hasOwn(files, 'src/main.rs')) add('/files', 'must have src/main.rs');
}

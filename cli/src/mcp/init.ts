import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { harmless, harmlessLines, usage } from '#contract-tools';
import { conflict, isJsonObject, type JsonObject } from '#protocol';
import type { Invocation } from '../invocation.ts';
import { writeOutput } from '../write-output.ts';
import { launchOf } from './launch.ts';

/** Claude Code and Codex start a server in the project's folder. The editors have a variable for it. */
const PLACES = {
  claude: { file: '.mcp.json', table: 'mcpServers', root: undefined },
  codex: { file: '.codex/config.toml', table: 'mcp_servers', root: undefined },
  cursor: { file: '.cursor/mcp.json', table: 'mcpServers', root: '${workspaceFolder}' },
  vscode: { file: '.vscode/mcp.json', table: 'servers', root: '${workspaceFolder}' },
};

export async function initMcp(
  { ide, plan }: { ide: keyof typeof PLACES; plan?: boolean },
  invocation: Invocation,
): Promise<void> {
  invocation.refuseConnect();
  const { file, table, root } = PLACES[ide];
  const {
    argv: [command, ...args],
    warnings,
  } = launchOf(invocation.absoluteDatabase, invocation.options, root);
  const entry = { ...(ide !== 'codex' && { type: 'stdio' }), command, args };

  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  const before = bytes.toString();
  const [bom = '', text = ''] = /^(\uFEFF?)(.*)$/s.exec(before)?.slice(1) ?? [];
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const edit = Buffer.from(before).equals(bytes)
    ? await (ide === 'codex' ? withToml : withJson)(text, table, entry, eol)
    : undefined;
  if (edit === undefined)
    throw usage(
      `${file} cannot be read, or cannot take another server as it is written.`,
      'Correct it, or add the server by hand. It was left as it is.',
    );
  if (edit.present !== undefined && !serves(edit.present, [args.at(-1), invocation.absoluteDatabase]))
    throw conflict(
      `${file} already has another server called holon.`,
      'Remove that one, or keep it. The file was left as it is.',
    );

  const changed = edit.present === undefined;
  if (changed && !plan) writeOutput(file, bom + edit.text, 'the project');
  const said = !changed
    ? `${file} already has Holon.`
    : plan
      ? `Would add to ${file}:\n${harmlessLines(JSON.stringify({ holon: entry }, null, 2), 0)}`
      : `Added Holon to ${harmless(file)}.`;
  for (const warning of changed ? warnings : []) invocation.output.note(warning);
  await invocation.output.result(
    { path: resolve(file), changed, written: changed && !plan, entry },
    [],
    () => said,
  );
}

/** Whether a server is Holon on this database, however it is started and its path is spelled. */
function serves(server: unknown, database: readonly unknown[]): boolean {
  const args = isJsonObject(server) && Array.isArray(server.args) ? server.args : [];
  return args.slice(-4, -1).join(' ') === 'mcp serve --db' && database.includes(args.at(-1));
}

/** The server that is there already, or else the text with ours added. Nothing if the text cannot be understood. */
type Edit = { present: unknown; text: string } | undefined;

function serverIn(config: unknown, table: string): unknown {
  const servers = isJsonObject(config) ? config[table] : undefined;
  return isJsonObject(servers) ? servers.holon : undefined;
}

/** By an edit of the text, so that comments, order and spacing stay. */
async function withJson(given: string, table: string, entry: JsonObject, eol: string): Promise<Edit> {
  const { applyEdits, modify, parse } = await import('jsonc-parser');
  const text = given.trim() === '' ? `{}${eol}` : given;
  const errors: never[] = [];
  const config: unknown = parse(text, errors, { allowTrailingComma: true });
  if (
    errors.length > 0 ||
    !isJsonObject(config) ||
    !isJsonObject(config[table] ?? {}) ||
    config[table] === null
  )
    return undefined;
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formatted = {
    formattingOptions: { eol, insertSpaces: !indent.includes('\t'), tabSize: indent.length },
  };
  // The library lays out again every line that its edit touches, so it is let do that only where nothing else is.
  const edits = modify(
    text,
    [table, 'holon'],
    entry,
    given.trim() === '' ? formatted : { getInsertionIndex: () => 0 },
  );
  const depth = table in config ? 2 : 1;
  const onOwnLine = edits.map((one) =>
    given.trim() === '' ? one : { ...one, content: eol + indent.repeat(depth) + one.content },
  );
  return { present: serverIn(config, table), text: applyEdits(text, onOwnLine) };
}

async function withToml(text: string, table: string, entry: JsonObject, eol: string): Promise<Edit> {
  const { parse, stringify } = await import('smol-toml');
  try {
    const present = serverIn(parse(text), table);
    const section = `[${table}.holon]\n${stringify(entry).trim()}\n`.replaceAll('\n', eol);
    const added = text === '' ? section : `${text}${text.endsWith('\n') ? '' : eol}${eol}${section}`;
    if (present === undefined) parse(added);
    return { present, text: added };
  } catch {
    return undefined;
  }
}

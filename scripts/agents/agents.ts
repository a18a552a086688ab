/** How each real agent is set up in an empty home folder to use the scripted model. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packageFile } from '#protocol';
import type { ToolUse } from './scripted-model.ts';

export interface Agent {
  readonly command: string;
  /** The mode in which it asks. */
  readonly mode: string;
  /** Returns the variables that it needs. */
  setUp(home: string, modelUrl: string): Record<string, string>;
  /** A shell command that the agent has to ask about. */
  shell(command: string): ToolUse;
  write(path: string, text: string): ToolUse;
}

const program = (name: string): string =>
  JSON.stringify(packageFile(`scripts/agents/programs/node_modules/.bin/${name}`));

function put(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export const codex: Agent = {
  command: program('codex-acp'),
  mode: 'read-only',
  setUp(home, modelUrl) {
    put(
      join(home, '.codex/config.toml'),
      `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
wire_api = "responses"
[analytics]
enabled = false
[features]
plugins = false
apps = false
`,
    );
    return {};
  },
  shell: (cmd) => ({
    name: 'exec_command',
    args: { cmd, sandbox_permissions: 'require_escalated', justification: 'It writes.' },
  }),
  write: (path, text) => ({
    name: 'exec_command',
    args: {
      cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${text}\n*** End Patch\nEOF`,
    },
  }),
};

export const gemini: Agent = {
  command: `${program('gemini')} --acp --model gemini-2.5-flash`,
  mode: 'default',
  setUp(home, modelUrl) {
    const settings = {
      security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      privacy: { usageStatisticsEnabled: false },
      // It starts in a mode that edits without asking, which Holon has to take it out of.
      general: {
        enableAutoUpdate: false,
        enableAutoUpdateNotification: false,
        defaultApprovalMode: 'auto_edit',
      },
    };
    put(join(home, '.gemini/settings.json'), JSON.stringify(settings));
    return { GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_API_KEY: 'made-up' };
  },
  shell: (command) => ({ name: 'run_shell_command', args: { command } }),
  write: (path, text) => ({ name: 'write_file', args: { file_path: path, content: text } }),
};

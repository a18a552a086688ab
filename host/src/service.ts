import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { invalidParam, invalidState } from '#protocol';

export type Platform = 'linux' | 'macos';

export interface Launch {
  readonly argv: readonly string[];
  readonly cwd: string;
  /** Read at each start, so that its secrets are never copied into the service's own file. */
  readonly envFile: string | undefined;
}

const LABEL = 'dev.holon.host';

/** The host as a service of the user's own, under systemd or launchd. It writes the file, and the user starts it. */
export class Service {
  readonly platform: Platform;
  readonly path: string;

  constructor(platform: Platform) {
    this.platform = platform;
    const config = process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
    this.path =
      platform === 'linux'
        ? join(config, 'systemd/user/holon.service')
        : join(homedir(), `Library/LaunchAgents/${LABEL}.plist`);
  }

  get commands(): Record<'start' | 'stop', string> {
    return this.platform === 'linux'
      ? {
          start: 'systemctl --user daemon-reload && systemctl --user enable --now holon',
          stop: 'systemctl --user stop holon',
        }
      : {
          start: `launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/${LABEL}.plist`,
          stop: `launchctl bootout gui/$(id -u)/${LABEL}`,
        };
  }

  /** Without it, systemd ends a user's services at their last logout, and starts none at boot. */
  get advice(): string[] {
    return this.platform === 'linux' ? ['loginctl enable-linger'] : [];
  }

  /** `running` is null where the service manager cannot be asked. */
  get status(): { installed: boolean; running: boolean | null } {
    const [program = '', ...args] =
      this.platform === 'linux'
        ? ['systemctl', '--user', 'is-active', 'holon']
        : ['launchctl', 'list', LABEL];
    if (!existsSync(this.path)) return { installed: false, running: null };
    const { error, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', timeout: 5000 });
    return { installed: true, running: error || /bus/i.test(stderr) ? null : /^active|"PID"/m.test(stdout) };
  }

  artifact(launch: Launch): string {
    if (/\p{Cc}/u.test([...launch.argv, launch.cwd, launch.envFile].join()) || launch.cwd.endsWith('\\'))
      throw invalidParam(
        '',
        'hold a control character, which a service file cannot',
        'Use paths without one.',
      );
    return this.platform === 'linux' ? unit(launch) : plist(launch);
  }

  install(artifact: string): void {
    mkdirSync(dirname(this.path), { recursive: true });
    writeFileSync(this.path, artifact, { mode: 0o600 });
  }

  /** Stops it first, while the service manager still has its file. `stopped` is null where that cannot be asked. */
  uninstall(): { removed: boolean; stopped: boolean | null } {
    if (!existsSync(this.path)) return { removed: false, stopped: null };
    const isLinux = this.platform === 'linux';
    const manage = (...args: string[]): boolean =>
      spawnSync(isLinux ? 'systemctl' : 'launchctl', args, { stdio: 'ignore', timeout: 30_000 }).status === 0;
    const obeyed = isLinux
      ? manage('--user', 'disable', '--now', 'holon')
      : manage('bootout', `gui/${process.getuid?.()}/${LABEL}`);
    const running = obeyed ? false : this.status.running;
    if (running)
      throw invalidState(
        'The service could not be stopped, so its file was kept.',
        `Stop it, and uninstall again: ${this.commands.stop}`,
        { state: 'running', allowed: ['stopped'] },
      );
    rmSync(this.path);
    // Enabling made this link, which would be left dangling where systemd could not be reached.
    if (isLinux) rmSync(join(dirname(this.path), 'default.target.wants/holon.service'), { force: true });
    if (isLinux) manage('--user', 'daemon-reload');
    return { removed: true, stopped: running === null ? null : true };
  }
}

function unit({ argv, cwd, envFile }: Launch): string {
  const literal = (text: string): string => text.replaceAll('%', '%%');
  const word = (text: string): string =>
    `"${literal(text).replace(/["\\]/g, '\\$&').replaceAll('$', '$$$$')}"`;
  return `[Unit]
Description=Holon host

[Service]
ExecStart=${argv.map(word).join(' ')}
${argv.includes('--tcp') ? 'ExecReload=kill -HUP $MAINPID\n' : ''}WorkingDirectory=${literal(cwd)}
${envFile ? `EnvironmentFile=${literal(envFile)}\n` : ''}Restart=on-failure
RestartSec=2
RestartPreventExitStatus=2
KillMode=mixed
LimitNOFILE=8192

[Install]
WantedBy=default.target
`;
}

function plist({ argv, cwd, envFile }: Launch): string {
  const string = (text: string): string =>
    `<string>${text.replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`)}</string>`;
  // launchd has no such setting, and Node does.
  const words = [...(envFile ? argv.toSpliced(1, 0, `--env-file=${envFile}`) : argv), '--launchd'];
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(LABEL)}
  <key>ProgramArguments</key>
  <array>
    ${words.map(string).join('\n    ')}
  </array>
  <key>WorkingDirectory</key>${string(cwd)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>8192</integer></dict>
  <key>StandardErrorPath</key>${string(join(homedir(), 'Library/Logs/holon.log'))}
</dict>
</plist>
`;
}

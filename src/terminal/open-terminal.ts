// Creates a terminal session from `terminal.start`'s params, or loads one from its directory.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { SessionContext } from '../../machines/session.js';
import type { Program } from '../keeper/wire.js';
import type { Parsed } from '../protocol/methods.js';
import type { MonitorDefinition } from '../protocol/monitor.js';
import { SHELL_DIRECTORY } from '../sandbox/mounts.js';
import { SandboxView } from '../sandbox/view.js';
import {
  commonDescription,
  createdEvents,
  initialContext,
  resolveStartDirectory,
  type Creation,
} from '../session/creation.js';
import { installationEnvironment } from '../session/installation-environment.js';
import type { SessionKind } from '../session/load-session.js';
import type { SessionHost } from '../session/session.js';
import { syncSoon } from '../store/append-file.js';
import { SESSION_FORMAT, writeDescription, type SessionDescription } from '../store/description.js';
import { Journal } from '../store/journal.js';
import { shellDirectory, type SessionKey } from '../store/layout.js';
import { pointSshAgentLink, usableSshAgentLink } from '../store/ssh-agent-link.js';
import { discardDirectory } from '../store/trash.js';
import { makeNamedPipe } from '../system/named-pipe.js';
import { headOf } from '../system/truncate-text.js';
import { catalogOf } from './agents/agent-rules.js';
import { newMonitor } from './monitors/monitor-record.js';
import { initialProgress } from './monitors/sensors.js';
import { checkSize, planLaunch } from './process/launch-plan.js';
import { interactiveKindOf, shellKindOf } from './shell/dialects.js';
import { ENVIRONMENT_PIPE } from './shell/environment-report.js';
import { posixQuote } from './shell/quoting.js';
import {
  initialState,
  type TerminalEntry,
  type TerminalJournal,
  type TerminalState,
  type TerminalTables,
} from './stored-state.js';
import { TerminalSession } from './terminal-session.js';

const MAX_COMMAND_LENGTH = 1024;

/** The command as a user would type it, for display. */
function commandLine({ argv, command }: Parsed<'terminal.start'>): string | undefined {
  const quoted = (arg: string): string => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : posixQuote(arg));
  const line = argv?.map(quoted).join(' ') ?? command;
  return line && headOf(line, MAX_COMMAND_LENGTH);
}

function createJournal(
  host: SessionHost,
  key: SessionKey,
  description: SessionDescription,
  context: SessionContext,
  monitors: MonitorDefinition[] = [],
): TerminalJournal {
  const { hooked, cwd, sandbox } = description;
  const events = createdEvents(host, key, description);
  const rows: TerminalEntry['rows'] = monitors.map((definition, index) => {
    const progress = initialProgress(
      definition.condition,
      cwd,
      { cursor: 0, commandsEnded: 0 },
      sandbox && new SandboxView(sandbox.mounts),
    );
    const record = newMonitor(index + 1, definition, cwd, progress);
    return ['monitors', record.monitorId, record];
  });
  const state = initialState(context, { hooked, monitors: monitors.length });
  return Journal.create(host.layout.session(key), state, { events, rows });
}

/** Stores a new session. The caller then spawns `program`. */
export function createTerminal(
  host: SessionHost,
  creation: Creation<'terminal.start'>,
): { session: TerminalSession; program: Program } {
  const { sessionId, params } = creation;
  const { settings } = host;
  const directory = host.layout.session(creation);
  const { cwd, sandbox } = resolveStartDirectory(host, creation, directory);
  const [callerEnv, env] = [{ ...(!sandbox && params.callerEnv) }, { ...params.env }];
  // The session reaches its ssh-agent through a link, so that a visitor's agent can be swapped in.
  const envWithSocket = env.SSH_AUTH_SOCK === undefined ? callerEnv : env;
  const sshAgent = params.pty && !sandbox ? envWithSocket.SSH_AUTH_SOCK : undefined;
  const link = sshAgent && usableSshAgentLink(host.layout, sessionId);
  if (link) envWithSocket.SSH_AUTH_SOCK = link;
  // Any program can print a mark, so the shell's hooks include this key in theirs.
  const markKey = params.pty ? randomBytes(8).toString('hex') : undefined;
  const plan = planLaunch(
    { ...params, callerEnv, env },
    {
      sessionId,
      cwd,
      key: markKey,
      shells: settings['sessions.shells'],
      view: sandbox?.view,
      agents: catalogOf(settings.terminalAgents),
      directory: sandbox ? SHELL_DIRECTORY : shellDirectory(directory),
    },
  );
  const { file, args } = plan.program;
  const isInteractiveSh = params.pty && interactiveKindOf([file, ...args]) === 'sh';
  const invocation = sandbox?.wrap({ ...plan.program, isInteractiveSh }) ?? plan.program;
  checkSize(invocation);
  const isShell = params.command === undefined && shellKindOf(plan.shell ?? '') !== undefined;
  const description: SessionDescription = {
    format: SESSION_FORMAT,
    kind: 'terminal',
    ...commonDescription(creation),
    cwd,
    shell: plan.shell,
    command: commandLine(params),
    pty: params.pty,
    keepBytes: Math.min(settings['limits.sessionOutput'], settings['limits.nodeOutput']),
    markKey,
    hooked: params.pty && isShell,
    keepEnvironment: (params.pty && isShell && params.keepEnvironment) || undefined,
    sandbox: sandbox?.record,
    idleTimeoutMs: params.idleTimeoutMs,
    maxRuntimeMs: params.maxRuntimeMs,
  };
  const context = initialContext(host, description, params);
  try {
    mkdirSync(directory, { mode: 0o700 });
    syncSoon(directory);
    for (const [name, text] of Object.entries(plan.files)) {
      mkdirSync(shellDirectory(directory), { recursive: true, mode: 0o700 });
      writeFileSync(`${shellDirectory(directory)}/${name}`, text, { mode: 0o600 });
    }
    if (description.keepEnvironment)
      makeNamedPipe(`${shellDirectory(directory)}/${ENVIRONMENT_PIPE}`);
    sandbox?.createFiles();
    writeDescription(directory, description);
    const journal = createJournal(host, creation, description, context, params.monitors);
    if (link) pointSshAgentLink(link, sshAgent);
    const program = {
      ...invocation,
      env: {
        ...invocation.env,
        ...(!sandbox && installationEnvironment(settings, creation.owner, invocation.env)),
      },
      umask: params.umask,
      holdMs: params.holdMs,
      reportPipe: description.keepEnvironment
        ? `${shellDirectory('.')}/${ENVIRONMENT_PIPE}`
        : undefined,
      rows: context.rows,
      cols: context.cols,
    };
    const session = new TerminalSession(host, creation, description, journal);
    return { session, program };
  } catch (error) {
    void discardDirectory(host.layout, creation);
    throw error;
  }
}

export const TERMINAL_KIND: SessionKind = {
  open(host, key, description) {
    const journal =
      Journal.open<TerminalState, TerminalTables>(host.layout.session(key)) ??
      createJournal(host, key, description, initialContext(host, description));
    const session = new TerminalSession(host, key, description, journal);
    session.output.recover();
    return session;
  },
  withoutJournal(host, key, description, context) {
    const session = new TerminalSession(host, key, description, new Journal(initialState(context)));
    session.store.runInBackground(() => session.output.recover());
    return session;
  },
};

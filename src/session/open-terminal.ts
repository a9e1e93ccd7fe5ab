// Brings a terminal session into being: from a creation's params, or from its folder.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { SessionContext } from '../../machines/session.js';
import type { Program } from '../keeper/wire.js';
import type { Parsed } from '../protocol/methods.js';
import type { MonitorDefinition } from '../protocol/monitor.js';
import { FORMAT, writeDescription, type Description } from '../store/description.js';
import { syncSoon } from '../store/append-file.js';
import { Journal } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { removeFolder } from '../system/files.js';
import { pointSshAgentLink, usableSshAgentLink } from '../store/ssh-agent-link.js';
import { makeNamedPipe } from '../system/named-pipe.js';
import { checkSize, planLaunch } from '../terminal/launch-plan.js';
import { SHELL_FOLDER } from '../terminal/sandbox/mounts.js';
import { SandboxView } from '../terminal/sandbox/view.js';
import { shellKindOf } from '../terminal/shell/dialects.js';
import { ENVIRONMENT_PIPE } from '../terminal/shell/environment-report.js';
import { posixQuote } from '../terminal/shell/quoting.js';
import { shellFolder } from '../terminal/shell/shell-files.js';
import { createdEvents, firstContext, originOf, placeOf, type Creation } from './creation.js';
import { installationEnvironment } from './installation-environment.js';
import type { SessionKind } from './load-session.js';
import { newMonitor } from './monitors/monitor-record.js';
import { baseline } from './monitors/sensors.js';
import type { SessionHost } from './session-host.js';
import { TerminalSession } from './terminal-session.js';
import {
  initialState,
  type SessionEntry,
  type SessionJournal,
  type StoredState,
  type StoredTables,
} from './stored-state.js';
import { headOf } from '../system/text-ends.js';

const MAX_COMMAND_LENGTH = 1024;

function commandLine({ argv, command }: Parsed<'terminal.start'>): string | undefined {
  const quoted = (arg: string): string => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : posixQuote(arg));
  const line = argv?.map(quoted).join(' ') ?? command;
  return line && headOf(line, MAX_COMMAND_LENGTH);
}

function createJournal(
  host: SessionHost,
  key: SessionKey,
  description: Description,
  context: SessionContext,
  monitors: MonitorDefinition[] = [],
): SessionJournal {
  const { hooked, cwd, sandbox } = description;
  const events = createdEvents(host, key, description);
  const rows: SessionEntry['rows'] = monitors.map((definition, index) => {
    const memo = baseline(
      definition.condition,
      cwd,
      { cursor: 0, commandsEnded: 0 },
      sandbox && new SandboxView(sandbox.mounts),
    );
    const record = newMonitor(index + 1, definition, cwd, memo);
    return ['monitors', record.monitorId, record];
  });
  const state = initialState(context, { hooked, monitors: monitors.length });
  return Journal.create(host.layout.session(key), state, { events, rows });
}

/** Stores a new session. Its process is yet to be spawned. */
export function createTerminal(
  host: SessionHost,
  creation: Creation<'terminal.start'>,
): { session: TerminalSession; program: Program } {
  const { sessionId, params } = creation;
  const { settings } = host;
  const folder = host.layout.session(creation);
  const { cwd, sandbox } = placeOf(host, creation, folder);
  const [callerEnv, env] = [{ ...(!sandbox && params.callerEnv) }, { ...params.env }];
  const holder = env.SSH_AUTH_SOCK === undefined ? callerEnv : env;
  const agent = params.pty && !sandbox ? holder.SSH_AUTH_SOCK : undefined;
  const link = agent && usableSshAgentLink(host.layout, sessionId);
  if (link) holder.SSH_AUTH_SOCK = link;
  const markKey = params.pty ? randomBytes(8).toString('hex') : undefined;
  const plan = planLaunch(
    { ...params, callerEnv, env },
    {
      ...{ sessionId, cwd, key: markKey, shells: settings['sessions.shells'], view: sandbox?.view },
      folder: sandbox ? SHELL_FOLDER : shellFolder(folder),
    },
  );
  const invocation = sandbox?.wrap({ ...plan.program, pty: params.pty }) ?? plan.program;
  checkSize(invocation);
  const isShell = params.command === undefined && shellKindOf(plan.shell ?? '') !== undefined;
  const description: Description = {
    format: FORMAT,
    kind: 'terminal',
    ...originOf(creation),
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
  const context = firstContext(host, description, params);
  try {
    mkdirSync(folder, { mode: 0o700 });
    syncSoon(folder);
    for (const [name, text] of Object.entries(plan.files)) {
      mkdirSync(shellFolder(folder), { recursive: true, mode: 0o700 });
      writeFileSync(`${shellFolder(folder)}/${name}`, text, { mode: 0o600 });
    }
    if (description.keepEnvironment) makeNamedPipe(`${shellFolder(folder)}/${ENVIRONMENT_PIPE}`);
    sandbox?.layOut();
    writeDescription(folder, description);
    const journal = createJournal(host, creation, description, context, params.monitors);
    if (link) pointSshAgentLink(link, agent);
    const program = {
      ...invocation,
      env: {
        ...invocation.env,
        ...(!sandbox && installationEnvironment(settings, creation.owner, invocation.env)),
      },
      umask: params.umask,
      holdMs: params.holdMs,
      reportPipe: description.keepEnvironment
        ? `${shellFolder('.')}/${ENVIRONMENT_PIPE}`
        : undefined,
      rows: context.rows,
      cols: context.cols,
    };
    const session = new TerminalSession(host, creation, description, journal);
    return { session, program };
  } catch (error) {
    removeFolder(folder);
    throw error;
  }
}

export const TERMINAL_KIND: SessionKind = {
  open(host, key, description) {
    const journal =
      Journal.open<StoredState, StoredTables>(host.layout.session(key)) ??
      createJournal(host, key, description, firstContext(host, description));
    const session = new TerminalSession(host, key, description, journal);
    session.output.recover();
    return session;
  },
  blank(host, key, description, context) {
    const session = new TerminalSession(host, key, description, new Journal(initialState(context)));
    session.attempt(() => session.output.recover());
    return session;
  },
};

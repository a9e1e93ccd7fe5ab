// Brings a session into being: from a creation's params, or from its folder.
import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import type { SessionContext } from '../../machines/session.js';
import type { Program } from '../keeper/wire.js';
import { codeOf } from '../protocol/errors.js';
import type { Parsed } from '../protocol/methods.js';
import type { MonitorDefinition } from '../protocol/monitor.js';
import {
  FORMAT,
  readDescription,
  writeDescription,
  type CreationKey,
  type Description,
} from '../store/description.js';
import { syncSoon } from '../store/append-file.js';
import { Journal } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { readProcessRecord } from '../store/process-record.js';
import { CorruptFile } from '../store/records.js';
import { pointSshAgentLink, usableSshAgentLink } from '../store/ssh-agent-link.js';
import { checkSize, planLaunch } from '../terminal/launch-plan.js';
import { SHELL_FOLDER } from '../terminal/sandbox/mounts.js';
import { SandboxView } from '../terminal/sandbox/view.js';
import { shellKindOf } from '../terminal/shell/dialects.js';
import { posixQuote } from '../terminal/shell/quoting.js';
import { shellFolder } from '../terminal/shell/shell-files.js';
import { checkedFolder, rootsOf } from '../terminal/start-limits.js';
import { newMonitor } from './monitors/monitor-record.js';
import { baseline } from './monitors/sensors.js';
import type { SessionHost } from './session-host.js';
import { profileFor, SessionSandbox } from './session-sandbox.js';
import { numbered, Session } from './session.js';
import {
  initialState,
  type SessionEntry,
  type SessionJournal,
  type StoredState,
  type StoredTables,
} from './stored-state.js';

export interface Creation extends SessionKey {
  params: Parsed<'terminal.start'>;
  createdAt: number;
  key?: CreationKey;
}

const MAX_COMMAND_LENGTH = 1024;

/** Errors that say nothing about the file, and pass. */
const PASSING_ERRORS = ['EMFILE', 'ENFILE', 'ENOMEM', 'ENOSPC', 'EDQUOT'];

function commandLine({ argv, command }: Parsed<'terminal.start'>): string | undefined {
  const quoted = (arg: string): string => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : posixQuote(arg));
  const line = argv?.map(quoted).join(' ') ?? command;
  return line?.slice(0, MAX_COMMAND_LENGTH).replace(/[\ud800-\udbff]$/, '');
}

function firstContext(
  { settings }: SessionHost,
  { pty, name, command, shell }: Description,
  given: { title?: string; rows?: number; cols?: number } = {},
): SessionContext {
  return {
    pty,
    condition: 'sound',
    title: given.title ?? name ?? command ?? shell ?? '',
    rows: given.rows ?? settings['limits.defaultRows'],
    cols: given.cols ?? settings['limits.defaultCols'],
    inputClosed: false,
    operations: [],
  };
}

function createJournal(
  host: SessionHost,
  key: SessionKey,
  { kind, name, labels, hooked, cwd, sandbox }: Description,
  context: SessionContext,
  monitors: MonitorDefinition[] = [],
): SessionJournal {
  const data = { kind, node: host.node, name, labels };
  const events = numbered([{ type: 'created', data }], key.sessionId, 0);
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

/** Where it starts, and in which sandbox, within the operator's limits. */
function placeOf(
  { settings }: SessionHost,
  { owner, params }: Creation,
  folder: string,
): { cwd: string; sandbox?: SessionSandbox } {
  const roots = rootsOf(owner, settings['sessions.roots']);
  const profile = profileFor(params.sandbox, settings);
  if (!profile) return { cwd: checkedFolder(params.cwd, roots) };
  const cwd = (params.cwd ?? roots) ? checkedFolder(params.cwd, roots) : undefined;
  const sandbox = SessionSandbox.plan(profile, { folder, cwd, roots }, settings);
  return { cwd: sandbox.record.workspace?.path ?? homedir(), sandbox };
}

/** Stores a new session. Its process is yet to be spawned. */
export function createSession(
  host: SessionHost,
  creation: Creation,
): { session: Session; program: Program } {
  const { sessionId, params, createdAt, key } = creation;
  const { settings } = host;
  const folder = host.layout.session(creation);
  const { cwd, sandbox } = placeOf(host, creation, folder);
  const given = { ...(!sandbox && params.callerEnv), ...params.env };
  const agent = params.pty && !sandbox ? given.SSH_AUTH_SOCK : undefined;
  const link = agent && usableSshAgentLink(host.layout, sessionId);
  const env = link ? { ...given, SSH_AUTH_SOCK: link } : given;
  const markKey = params.pty ? randomBytes(8).toString('hex') : undefined;
  const plan = planLaunch(
    { ...params, env },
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
    name: params.name,
    labels: params.labels ?? {},
    createdAt,
    key,
    cwd,
    shell: plan.shell,
    command: commandLine(params),
    pty: params.pty,
    keepBytes: Math.min(settings['limits.sessionOutput'], settings['limits.nodeOutput']),
    markKey,
    hooked: params.pty && isShell,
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
    sandbox?.layOut();
    writeDescription(folder, description);
    const journal = createJournal(host, creation, description, context, params.monitors);
    if (link) pointSshAgentLink(link, agent);
    const program = {
      ...invocation,
      umask: params.umask,
      holdMs: params.holdMs,
      rows: context.rows,
      cols: context.cols,
    };
    return { session: new Session(host, creation, description, journal), program };
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

/** A session whose journal is not used. What happens to it now is not stored. */
function withoutJournal(
  host: SessionHost,
  key: SessionKey,
  description: Description,
  condition: 'damaged' | 'set_aside',
): Session {
  const state = initialState({ ...firstContext(host, description), condition });
  return new Session(host, key, description, new Journal(state));
}

function damaged(host: SessionHost, key: SessionKey, description?: Description): Session {
  const keepBytes = Number.MAX_SAFE_INTEGER;
  description ??= {
    format: FORMAT,
    kind: 'terminal',
    labels: {},
    createdAt: 0,
    cwd: '',
    pty: false,
    keepBytes,
  };
  const session = withoutJournal(host, key, description, 'damaged');
  session.attempt(() => session.output.recover());
  session.send({ type: 'lost', reason: 'state_corrupt', at: Date.now() });
  return session;
}

/** Gives `undefined` for the remains of a creation that was cut short, and clears them away. */
export function loadSession(
  host: SessionHost,
  key: SessionKey,
  { setAside }: { setAside: boolean },
): Session | undefined {
  const folder = host.layout.session(key);
  let description: Description | undefined;
  try {
    description = readDescription(folder);
    const journal = setAside ? undefined : Journal.open<StoredState, StoredTables>(folder);
    // A finished session's record is read only to close it, but damage must show before that.
    const record = readProcessRecord(folder);
    if (!description && !journal && !record)
      return void rmSync(folder, { recursive: true, force: true });
    if (!description) throw new CorruptFile(`${folder} has no description`);
    const context = firstContext(host, description);
    const session = setAside
      ? withoutJournal(host, key, description, 'set_aside')
      : new Session(
          host,
          key,
          description,
          journal ?? createJournal(host, key, description, context),
        );
    session.output.recover();
    return session;
  } catch (error) {
    if (PASSING_ERRORS.includes(codeOf(error) ?? '')) throw error;
    host.log.error({ err: error, sessionId: key.sessionId }, "a session's files can't be read");
    return damaged(host, key, description);
  }
}

// Builds the facts of a terminal session, which most replies carry.
import type { CommonFacts, TerminalFacts } from '../protocol/session.js';
import { toDate } from '../system/clock.js';
import type { ActivityWatch } from './activity/activity-watch.js';
import type { Foreground } from './activity/foreground.js';
import type { AgentWatch } from './agents/agent-watch.js';
import { leaseFacts, type SessionLease } from './input/session-lease.js';
import type { SessionMonitors } from './monitors/session-monitors.js';
import type { Waits } from './monitors/waits.js';
import type { ReadPosition } from './output/read-position.js';
import type { SessionOutput } from './output/session-output.js';
import type { TerminalStore } from './stored-state.js';

interface Deps {
  readonly store: Pick<TerminalStore, 'description' | 'chart' | 'state' | 'finished'>;
  readonly output: Pick<SessionOutput, 'logs'>;
  readonly readPosition: Pick<ReadPosition, 'cursor'>;
  readonly lease: Pick<SessionLease, 'current'>;
  readonly activity: Pick<ActivityWatch, 'current' | 'isSampled'>;
  readonly foreground: Pick<Foreground, 'directory' | 'command'>;
  readonly agent: Pick<AgentWatch, 'facts'>;
  readonly monitors: Pick<SessionMonitors, 'watchingCount'>;
  readonly waits: Pick<Waits, 'agentIsWaiting'>;
}

function openQuestion({ store, activity }: Deps): TerminalFacts['question'] {
  const { question, questions } = store.state;
  if (!question || question.redraw || store.finished) return undefined;
  // After a key or a restart, a question stays open until a sample says otherwise. A job on pipes
  // is sampled only on demand, so that sample may never come.
  const awaitsSample = store.description.pty && !activity.isSampled;
  if (activity.current.state !== 'needs_input' && !awaitsSample) return undefined;
  return {
    number: questions,
    at: toDate(question.at),
    line: question.line,
    fullScreen: question.fullScreen,
  };
}

/** Extends `common` in place, because this runs for every reply. */
export function terminalFacts(deps: Deps, common: CommonFacts): TerminalFacts {
  const { shell, command, pty } = deps.store.description;
  const { rows, cols, exitCode, signal, cutShort = false } = deps.store.chart.context;
  const { stdout, stderr } = deps.output.logs;
  const { end: cursor, retainedFrom } = stdout;
  const unreadFrom = Math.max(deps.readPosition.cursor, retainedFrom);
  const lease = leaseFacts(deps.lease.current);
  const agentAttention = deps.waits.agentIsWaiting ? 'agent_wait' : 'background';
  return Object.assign(common, {
    kind: 'terminal',
    currentDirectory: deps.foreground.directory,
    currentCommand: deps.foreground.command,
    shell,
    command,
    pty,
    rows,
    cols,
    exitCode,
    signal,
    endedByClose: (exitCode ?? signal) === undefined ? undefined : cutShort,
    cursor,
    retainedFrom,
    stderrCursor: pty ? undefined : stderr.end,
    unread: unreadFrom < cursor ? { start: unreadFrom, end: cursor } : null,
    activity: deps.activity.current,
    agent: deps.agent.facts,
    attention: lease?.caller.kind === 'human' ? 'user_takeover' : agentAttention,
    lease,
    activeMonitors: deps.monitors.watchingCount,
    question: openQuestion(deps),
    commandsEnded: deps.store.state.shell.ended || undefined,
  } as const);
}

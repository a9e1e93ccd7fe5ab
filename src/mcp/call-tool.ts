// What every call of a tool has in common: its deadline, its progress, its errors, and the news that goes with any result.
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type {
  CallToolResult,
  ServerNotification,
  ServerRequest,
} from '@modelcontextprotocol/sdk/types.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';
import { waitAtMost } from '../system/timers.js';
import { endedNotes } from './results/ended-sessions.js';
import type { Project } from './project/project.js';
import { failure, success, type ToolReport } from './results/report.js';
import { MAX_WAIT_MS, type McpTool } from './tool.js';

const PROGRESS_MS = 5000;

/** Even with the services away, a tool is given up by then. */
const LONGEST_CALL_MS = MAX_WAIT_MS + 4000;

/** Past this, news of other sessions is left for the next result. */
const NEWS_MS = 3000;

const NO_ANSWER =
  'Holdfast has not answered in time. What was asked may have been done: look before you repeat it.';

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

/** Returns the function that stops it. */
function reportProgress(extra: Extra, begunAt: number): () => void {
  const progressToken = extra._meta?.progressToken;
  if (progressToken === undefined) return () => {};
  const timer = setInterval(() => {
    const progress = Math.round((steadyNow() - begunAt) / 1000);
    const params = { progressToken, progress, message: 'Still running.' };
    // The client may have gone.
    extra.sendNotification({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_MS);
  return () => clearInterval(timer);
}

function errorText(error: unknown): string {
  return `${codeOf(error) ?? 'error'}: ${messageOf(error).replace(/ Valid now: .*/, '')}`;
}

export async function callTool(
  row: McpTool,
  args: Record<string, unknown>,
  extra: Extra,
  opening: Promise<Project>,
): Promise<CallToolResult> {
  const begunAt = steadyNow();
  const ending = new AbortController();
  const { signal } = ending;
  const stopReporting = reportProgress(extra, begunAt);
  const notes: string[] = [];
  const undos: (() => void)[] = [];
  let project: Project | undefined;
  const run = async (): Promise<ToolReport> => {
    project = await opening;
    const readyAt = steadyNow();
    const timeLeft = (askedMs = Infinity): number =>
      Math.max(0, Math.min(readyAt + askedMs, begunAt + MAX_WAIT_MS) - steadyNow());
    const note = (text: string): void => void notes.push(text);
    const ifCancelled = (undo: () => void): void => void undos.unshift(undo);
    return row.run(args, { project, signal, begunAt, timeLeft, note, ifCancelled });
  };
  try {
    const outcome = await waitAtMost(LONGEST_CALL_MS, run().catch(errorText), extra.signal);
    if (outcome !== undefined && project) {
      // The tool's own result matters more, and a link to one session may not list the others.
      const ended = endedNotes(project, signal).catch(() => []);
      const news = (await waitAtMost(NEWS_MS, ended, extra.signal)) ?? [];
      if (!extra.signal.aborted) {
        const before = [...project.memory.takeNotes(), ...notes];
        return typeof outcome === 'string'
          ? failure(outcome, [...before, ...news])
          : success({ ...outcome, lines: [...before, ...outcome.lines, ...news] });
      }
    }
    if (extra.signal.aborted) {
      for (const undo of undos) undo();
      for (const note of notes) project?.memory.leaveNote(note);
    }
    return failure(typeof outcome === 'string' ? outcome : NO_ANSWER, notes);
  } finally {
    stopReporting();
    ending.abort();
  }
}

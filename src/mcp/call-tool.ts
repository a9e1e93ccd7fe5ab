// Runs one tool call, with what all calls share: the deadline, progress notifications, error text,
// cancellation, and notes about sessions that have ended.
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
import { withoutValidMethods } from './server-messages.js';
import { MAX_WAIT_MS, type McpTool } from './tool.js';

const PROGRESS_MS = 5000;

/** A call fails after this long, even if the services are unavailable. */
const MAX_CALL_MS = MAX_WAIT_MS + 4000;

/** If finding ended sessions takes longer than this, their notes wait for the next result. */
const ENDED_NOTES_TIMEOUT_MS = 3000;

const TIMEOUT_MESSAGE =
  'Holdfast did not reply in time. The call may have taken effect: check before you repeat it.';

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

/**
 * Sends progress notifications if the client asked for them. Returns a function that stops them.
 */
function reportProgress(extra: Extra, startedAt: number): () => void {
  const progressToken = extra._meta?.progressToken;
  if (progressToken === undefined) return () => {};
  const timer = setInterval(() => {
    const progress = Math.round((steadyNow() - startedAt) / 1000);
    const params = { progressToken, progress, message: 'Still running.' };
    // The client may have disconnected.
    extra.sendNotification({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_MS);
  return () => clearInterval(timer);
}

function errorText(error: unknown): string {
  return `${codeOf(error) ?? 'error'}: ${withoutValidMethods(messageOf(error))}`;
}

export async function callTool(
  tool: McpTool,
  args: Record<string, unknown>,
  extra: Extra,
  openingProject: Promise<Project>,
): Promise<CallToolResult> {
  const startedAt = steadyNow();
  const controller = new AbortController();
  const { signal } = controller;
  const stopReporting = reportProgress(extra, startedAt);
  const notes: string[] = [];
  const undos: (() => void)[] = [];
  let project: Project | undefined;
  const run = async (): Promise<ToolReport> => {
    project = await openingProject;
    const readyAt = steadyNow();
    const timeLeft = (askedMs = Infinity): number =>
      Math.max(0, Math.min(readyAt + askedMs, startedAt + MAX_WAIT_MS) - steadyNow());
    const note = (text: string): void => void notes.push(text);
    const onCancel = (undo: () => void): void => void undos.unshift(undo);
    return tool.run(args, { project, signal, startedAt, timeLeft, note, onCancel });
  };
  try {
    const outcome = await waitAtMost(MAX_CALL_MS, run().catch(errorText), extra.signal);
    if (outcome !== undefined && project) {
      // A failure is ignored: the tool's own result matters more, and a link's token may not list
      // other sessions.
      const ended = endedNotes(project, signal).catch(() => []);
      const endNotes = (await waitAtMost(ENDED_NOTES_TIMEOUT_MS, ended, extra.signal)) ?? [];
      if (!extra.signal.aborted) {
        const leadingNotes = [...project.memory.takeNotes(), ...notes];
        return typeof outcome === 'string'
          ? failure(outcome, [...leadingNotes, ...endNotes])
          : success({ ...outcome, lines: [...leadingNotes, ...outcome.lines, ...endNotes] });
      }
    }
    if (extra.signal.aborted) {
      for (const undo of undos) undo();
      for (const note of notes) project?.memory.deferNote(note);
    }
    return failure(typeof outcome === 'string' ? outcome : TIMEOUT_MESSAGE, notes);
  } finally {
    stopReporting();
    controller.abort();
  }
}

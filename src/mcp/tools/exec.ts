import * as z from 'zod';
import type { SessionHandle } from '../../client/session-handle.js';
import { codeOf, HoldfastError, messageOf } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import { range } from '../../protocol/session.js';
import { newOutput, omittedText, outcomeText, stateText } from '../news.js';
import { ACTS, lines, maxBytes, session, timeoutMs, tool, until, type ToolCall } from '../tool.js';

const EARLIER_BYTES = 4096;

/** What background jobs have printed since the last call. The prompt is not part of it. */
async function earlierOutput(call: ToolCall, shell: SessionHandle): Promise<string | undefined> {
  const { cursor, activity } = shell.facts;
  if (cursor === call.project.told(shell).cursor || activity.state !== 'prompt') return undefined;
  const { output, partial } = await newOutput(call, shell, EARLIER_BYTES);
  return output.slice(0, output.length - partial.length).trim() || undefined;
}

async function lastCommand(call: ToolCall, shell: SessionHandle): Promise<string> {
  const { commands } = await shell.call('terminal.inspect', { maxEvents: 0 }, call);
  const last = commands.at(-1)?.commandId;
  if (last) return last;
  throw new HoldfastError(
    'not_found',
    'This shell has run no command to wait for. Give a command.',
  );
}

function statusText({
  status,
  exitCode,
  durationMs,
  cwd,
  session: facts,
  outcome,
}: Result<'terminal.exec'>): string {
  const seconds = `${(durationMs / 1000).toFixed(1)} s`;
  const again = 'call exec with no command to go on waiting';
  if (status === 'stopped') return '[the job was suspended: exec "fg" resumes it]';
  if (status === 'needs_input') return `[${stateText(facts)}. Answer with send, or ${again}]`;
  if (status === 'running') {
    return lines(
      outcome?.match && outcomeText(outcome),
      `[still running after ${seconds}: ${again}, or signal to interrupt it]`,
    );
  }
  const ended = isFinished(facts.lifecycle)
    ? '; the shell ended with it, and the next exec starts a new one'
    : `, in ${cwd}`;
  return `[exit code ${exitCode} after ${seconds}${ended}]`;
}

export const exec = tool({
  title: 'Run a shell command',
  description:
    'Runs a command in a lasting shell, and returns its output and exit code. The shell is started if needed, in the ' +
    "project's folder; its folder, variables and functions carry over, even across restarts of this server. It returns early " +
    'if the command asks for input, and says "still running" if the time passes; then call it again with no command. ' +
    'A shell runs one command at a time: name another session to run two at once, and use start for servers.',
  annotations: ACTS,
  input: {
    command: z
      .string()
      .optional()
      .describe(
        'Any shell text, of any number of lines. Leave it out to go on waiting for the last one.',
      ),
    session,
    timeoutMs,
    until,
    stdin: z
      .enum(['terminal', 'null'])
      .optional()
      .describe('"null" gives it no input, so that it does not ask.'),
    subshell: z.boolean().optional().describe('Keep nothing that it changes in the shell.'),
    nested: z
      .boolean()
      .optional()
      .describe('Run it in the shell that runs inside this one, after ssh or docker exec.'),
    maxBytes,
  },
  output: {
    session: z.string(),
    started: z.boolean().describe('This call started the shell.'),
    commandId: z.string(),
    status: z.enum(['finished', 'running', 'needs_input', 'stopped']),
    exitCode: z.number().optional(),
    secret: z.boolean().optional().describe('It asks for a password.'),
    output: z.string(),
    earlier: z
      .string()
      .optional()
      .describe('What the session printed between the last call and this command.'),
    omitted: range
      .optional()
      .describe('Output that was left out. The read tool takes its start as cursor.'),
    screen: z
      .string()
      .optional()
      .describe('In place of the output, while a full-screen program runs.'),
    cursor: z.number(),
    cwd: z.string(),
  },
  async run({ session: name, command, stdin, subshell, nested, ...args }, call) {
    const { project, signal } = call;
    const {
      session: shell,
      started,
      before,
    } = command === undefined
      ? { session: await project.get(name, signal), started: false, before: undefined }
      : await project.shell(name, signal);
    const told = project.told(shell);
    const toldTo = told.cursor;
    const earlier = command === undefined || started ? undefined : await earlierOutput(call, shell);
    const what =
      command === undefined
        ? { commandId: await lastCommand(call, shell), from: told.cursor }
        : { command, stdin, subshell, nested };
    const ran = await shell
      .exec({ ...args, ...what, timeoutMs: call.timeLeft(args.timeoutMs) }, call)
      .catch((error: unknown) => {
        told.cursor = toldTo;
        if (codeOf(error) !== 'terminal_busy') throw error;
        const ways =
          'Here, exec with no command waits, send types, signal interrupts, and another session name gives another shell.';
        throw new HoldfastError('terminal_busy', `${messageOf(error)} ${ways}`);
      });
    const { commandId, status, exitCode, cwd } = ran;
    const underWay = status === 'running' || status === 'needs_input';
    const shown = underWay && ran.output !== '' ? await shell.screen({}, call) : undefined;
    const screen = shown?.modes.alternateScreen ? shown.text?.trimEnd() : undefined;
    const { output, omitted } = screen === undefined ? ran : { output: '', omitted: undefined };
    Object.assign(told, {
      cursor: Math.max(told.cursor, ran.range.end),
      commandId: underWay ? commandId : undefined,
    });
    const lost = before ? `; the last one ${stateText(before)}, and its variables are gone` : '';
    return {
      text: lines(
        started && `[started the shell "${name}"${lost}]`,
        earlier && lines('[printed before this command]', earlier, '[this command]'),
        screen === undefined ? output : lines('[the screen]', screen),
        omittedText(omitted),
        statusText(ran),
      ),
      data: {
        ...{
          session: name,
          started,
          commandId,
          status,
          exitCode,
          output,
          earlier,
          omitted,
          screen,
          cwd,
        },
        secret: ran.session.activity.secret,
        cursor: told.cursor,
      },
    };
  },
});

// The tool `exec`: runs a command in a lasting shell, which it starts if need be.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import {
  finishedCommand,
  finishedText,
  fullScreen,
  newOutput,
  newsShape,
  omittedText,
  outcomeText,
  shownText,
  stateText,
} from '../news.js';
import { ACTS, lines, maxBytes, session, timeoutMs, tool, until, type ToolCall } from '../tool.js';

/** Of the budget. */
const EARLIER_SHARE = 1 / 4;

/** What has happened since the last call: a command's end, or background jobs' output. Not the prompt. */
async function earlierNews(
  call: ToolCall,
  shell: TerminalHandle,
  maxBytes: number,
): Promise<string | undefined> {
  const { cursor, activity } = shell.facts;
  const told = call.project.told(shell);
  if (cursor === told.cursor || activity.state !== 'prompt') return undefined;
  const finished = told.commandId ? await finishedCommand(call, shell) : undefined;
  const { output, partial, omitted } = await newOutput(
    call,
    shell,
    Math.floor(maxBytes * EARLIER_SHARE),
  );
  return (
    lines(
      output.slice(0, output.length - partial.length).trim(),
      omittedText(omitted),
      finishedText(finished),
    ) || undefined
  );
}

/** The protocol's advice, in the tools' terms. */
function advised(error: unknown): unknown {
  if (!(error instanceof HoldfastError)) return error;
  const { code, message } = error;
  if (code === 'unsupported' && message.includes('argv')) {
    return new HoldfastError(
      code,
      'This session runs a program, and not a shell. Type in it with send, or name another session.',
    );
  }
  if (code !== 'terminal_busy') return error;
  const ways =
    'exec with no command waits, send types, signal interrupts, and another session name gives another shell.';
  return new HoldfastError(code, `${message.replace(/ Wait for it[^"]*$/, '')} ${ways}`);
}

async function lastCommand(call: ToolCall, shell: TerminalHandle): Promise<string> {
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
    secret: newsShape.secret,
    output: z.string(),
    earlier: z
      .string()
      .optional()
      .describe('What the session printed between the last call and this command.'),
    omitted: newsShape.omitted,
    screen: newsShape.screen,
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
    const toldBefore = { ...told };
    const earlier =
      command === undefined || started ? undefined : await earlierNews(call, shell, args.maxBytes);
    const what =
      command === undefined
        ? { commandId: await lastCommand(call, shell), from: told.cursor }
        : { command, stdin, subshell, nested };
    const ran = await shell
      .exec({ ...args, ...what, timeoutMs: call.timeLeft(args.timeoutMs) }, call)
      .catch((error: unknown) => {
        Object.assign(told, toldBefore);
        throw advised(error);
      });
    const { commandId, status, exitCode, cwd } = ran;
    const underWay = status === 'running' || status === 'needs_input';
    const drawn = underWay
      ? await fullScreen(call, shell, ran.range.start, args.maxBytes)
      : undefined;
    const { output, omitted, screen } = drawn ?? { ...ran, screen: undefined };
    Object.assign(told, {
      cursor: Math.max(told.cursor, ran.range.end),
      commandId: underWay ? commandId : undefined,
      asking: status === 'needs_input',
    });
    const lost = before ? `; the last one ${stateText(before)}, and its variables are gone` : '';
    return {
      text: lines(
        started && `[started the shell "${name}"${lost}]`,
        earlier && lines('[before this command]', earlier, '[this command]'),
        shownText({ output, omitted, screen }),
        statusText(ran),
      ),
      data: {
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
        secret: ran.session.activity.secret,
        cursor: told.cursor,
      },
    };
  },
});

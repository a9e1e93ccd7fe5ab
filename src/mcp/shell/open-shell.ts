// Finds the shell that `exec` names, and starts it if none is running. One that has ended is replaced by its like.
import { basename } from 'node:path';
import { ofKind, type TerminalHandle } from '../../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionId } from '../../protocol/names.js';
import { inheritedFrom, type Inheritance } from '../../protocol/own-tools.js';
import { realPath } from '../../system/paths.js';
import { environmentOf, withInheritance } from './inheritance.js';
import { stateText } from '../results/session-update.js';
import type { McpToolCall } from '../tool.js';

const CD_MS = 10_000;

/** After these a session may have started, so no other is tried. */
const FINAL_ERRORS = ['name_taken', 'unavailable', 'internal'];

/** In a form that fish and the POSIX shells read alike. */
function quoted(path: string): string {
  return path.replace(/[^\w/.-]/gu, (char) => (/['\\]/.test(char) ? `\\${char}` : `'${char}'`));
}

/** A sandbox may write in the directory where it starts, so its shell starts where the last did, and then moves. */
async function moveTo(call: McpToolCall, shell: TerminalHandle, cwd: string): Promise<boolean> {
  const ran = await shell.exec({ command: `cd ${quoted(cwd)}`, timeoutMs: CD_MS }, call);
  call.project.told(shell).cursor = ran.range.end;
  return ran.exitCode === 0;
}

/** Starts it with as much of what the last shell `left` as the supervisor takes. Returns what that was. */
async function startLike(
  { project, signal }: McpToolCall,
  name: string,
  last: TerminalHandle,
  left: Inheritance | undefined,
): Promise<{ shell: TerminalHandle; kept: Partial<Inheritance> }> {
  const { facts } = last;
  const { sandbox, rows, cols } = facts;
  // An agent's rules know the shells by their bare names.
  const program = project.hosted && facts.shell ? basename(facts.shell) : facts.shell;
  const { cwd = sandbox && facts.cwd, env } = left ? inheritedFrom(facts, left, { sandbox }) : {};
  // Another directory would give a sandbox other files. With none, as over a gateway, it gets none.
  const mayMove = !sandbox || project.placeOf(undefined).cwd === undefined;
  const attempts = [{ cwd, env }, { cwd }, ...(mayMove ? [{ env }, {}] : [])];
  for (;;) {
    const kept: Partial<Inheritance> = attempts.shift() ?? {};
    const like = { sandbox, rows, cols, shell: program };
    const params = left
      ? withInheritance(project, like, last, kept)
      : withInheritance(project, { ...like, cwd: kept.cwd }, undefined, {});
    try {
      return { shell: await project.start(name, params, signal), kept };
    } catch (error) {
      const isRefusal = error instanceof HoldfastError && !FINAL_ERRORS.includes(error.code);
      // For a hosted agent, the supervisor falls back by itself.
      if (!isRefusal || project.hosted || attempts.length === 0) throw error;
    }
  }
}

async function returnsTo(
  call: McpToolCall,
  shell: TerminalHandle,
  cwd: string,
  kept: Partial<Inheritance>,
): Promise<boolean> {
  // A hosted agent's tools run on the machine of its shells, and its `cd` might need an approval.
  if (call.project.hosted) return shell.facts.cwd === realPath(cwd);
  if (shell.facts.cwd === cwd) return true;
  return shell.facts.sandbox ? moveTo(call, shell, cwd) : kept.cwd !== undefined;
}

async function replace(
  call: McpToolCall,
  name: string,
  last: TerminalHandle,
): Promise<TerminalHandle> {
  const left = await environmentOf(call, last);
  const { shell, kept } = await startLike(call, name, last, left);
  call.project.memory.tellEnd(last.id);
  const isInPlace = left !== undefined && (await returnsTo(call, shell, left.cwd, kept));
  const { lostReason, sandbox } = last.facts;
  const fate = lostReason ? `was lost (${lostReason})` : stateText(last.facts);
  const has = [isInPlace && 'directory', kept.env && 'exported variables'].filter(Boolean);
  call.note(
    `started the shell "${name}"; the last one ${fate}. ` +
      (isInPlace ? '' : `The directory is now ${shell.facts.cwd}. `) +
      (has.length > 0
        ? `This one has its ${has.join(' and ')}. What the last command changed may be missing${isInPlace ? `: it is in ${left.cwd}` : ''}. `
        : '') +
      `${kept.env ? 'Apart from those, its' : 'All its'} variables are gone, as are its functions and options` +
      (sandbox ? ", and the files in its sandbox's /tmp and home" : ''),
  );
  if (isInPlace || !left) return shell;
  throw new HoldfastError(
    'invalid_lifecycle',
    `The command was not run: the shell had ended, and the new one could not return to ${quote(left.cwd)}. ` +
      'Give the command again if it should run in the new directory.',
  );
}

async function startNew(call: McpToolCall, name: string): Promise<TerminalHandle> {
  const { project, signal } = call;
  const shell = await project.start(name, project.placeOf(undefined), signal);
  call.note(`started the shell "${name}"`);
  return shell;
}

export async function openShell(
  call: McpToolCall,
  name: string,
): Promise<{ shell: TerminalHandle; started: boolean }> {
  const { project, signal } = call;
  if (isSessionId(name)) return { shell: await project.get(name, signal), started: false };
  const found = await project.find(name, signal);
  if (found && !isFinished(found.facts.lifecycle))
    return { shell: ofKind(found, 'terminal'), started: false };
  try {
    const last = found?.facts.kind === 'terminal' ? ofKind(found, 'terminal') : undefined;
    return {
      shell: await (last ? replace(call, name, last) : startNew(call, name)),
      started: true,
    };
  } catch (error) {
    if (codeOf(error) !== 'name_taken') throw error;
    return { shell: await project.get(name, signal), started: false };
  }
}

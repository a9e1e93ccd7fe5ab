// Finds the shell that `exec` names, and starts it if it is not running. A shell that has ended is
// replaced by one with the same settings.
import { basename } from 'node:path';
import { ofKind, type TerminalHandle } from '../../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionId } from '../../protocol/names.js';
import { inheritedFrom, type Inheritance } from '../../protocol/own-tools.js';
import { realPath } from '../../system/paths.js';
import { environmentOf, withInheritance } from './inheritance.js';
import { stateText } from '../results/session-state.js';
import type { McpToolCall } from '../tool.js';

const CD_MS = 10_000;

/** After these errors a session may exist, so the start is not retried. */
const FINAL_ERRORS = ['name_taken', 'unavailable', 'internal'];

/** Quotes a path in a form that fish and the POSIX shells read the same way. */
function quotePath(path: string): string {
  return path.replace(/[^\w/.-]/gu, (char) => (/['\\]/.test(char) ? `\\${char}` : `'${char}'`));
}

/**
 * A sandbox can write only where it started, so a sandboxed replacement starts where the last shell
 * did, and then changes directory.
 */
async function changeDirectory(
  call: McpToolCall,
  shell: TerminalHandle,
  cwd: string,
): Promise<boolean> {
  const result = await shell.exec({ command: `cd ${quotePath(cwd)}`, timeoutMs: CD_MS }, call);
  call.project.reported(shell).cursor = result.range.end;
  return result.exitCode === 0;
}

/**
 * Starts a replacement with as much of the last shell's directory and environment as the supervisor
 * accepts. `kept` is the part that was accepted.
 */
async function startReplacement(
  { project, signal }: McpToolCall,
  name: string,
  last: TerminalHandle,
  inheritance: Inheritance | undefined,
): Promise<{ shell: TerminalHandle; kept: Partial<Inheritance> }> {
  const { facts } = last;
  const { sandbox, rows, cols } = facts;
  // An agent's permission rules match shells by their bare names.
  const program = project.hosted && facts.shell ? basename(facts.shell) : facts.shell;
  const { cwd = sandbox && facts.cwd, env } = inheritance
    ? inheritedFrom(facts, inheritance, { sandbox })
    : {};
  // Another directory would expose other files to a sandbox. Falling back is safe only when there
  // is no default directory, as through a gateway.
  const mayMove = !sandbox || project.startParamsFor(undefined).cwd === undefined;
  const attempts = [{ cwd, env }, { cwd }, ...(mayMove ? [{ env }, {}] : [])];
  for (;;) {
    const kept: Partial<Inheritance> = attempts.shift() ?? {};
    const settings = { sandbox, rows, cols, shell: program };
    const params = inheritance
      ? withInheritance(project, settings, last, kept)
      : withInheritance(project, { ...settings, cwd: kept.cwd }, undefined, {});
    try {
      return { shell: await project.start(name, params, signal), kept };
    } catch (error) {
      const isRejection = error instanceof HoldfastError && !FINAL_ERRORS.includes(error.code);
      // For a hosted agent, the supervisor does the fallback itself.
      if (!isRejection || project.hosted || attempts.length === 0) throw error;
    }
  }
}

/** Returns whether the new shell is in `cwd`, after moving it there if it is sandboxed. */
async function restoreDirectory(
  call: McpToolCall,
  shell: TerminalHandle,
  cwd: string,
  kept: Partial<Inheritance>,
): Promise<boolean> {
  // A hosted agent's `cd` might need an approval. Its tools run on the shell's machine, so the path
  // can be resolved here.
  if (call.project.hosted) return shell.facts.cwd === realPath(cwd);
  if (shell.facts.cwd === cwd) return true;
  return shell.facts.sandbox ? changeDirectory(call, shell, cwd) : kept.cwd !== undefined;
}

async function replace(
  call: McpToolCall,
  name: string,
  last: TerminalHandle,
): Promise<TerminalHandle> {
  const inheritance = await environmentOf(call, last);
  const { shell, kept } = await startReplacement(call, name, last, inheritance);
  call.project.memory.markEndReported(last.id);
  const isInDirectory =
    inheritance !== undefined && (await restoreDirectory(call, shell, inheritance.cwd, kept));
  const { lostReason, sandbox } = last.facts;
  const howItEnded = lostReason ? `was lost (${lostReason})` : stateText(last.facts);
  const restored = [isInDirectory && 'directory', kept.env && 'exported variables'].filter(Boolean);
  call.note(
    `started the shell "${name}"; the last one ${howItEnded}. ` +
      (isInDirectory ? '' : `The directory is now ${shell.facts.cwd}. `) +
      (restored.length > 0
        ? `This one has its ${restored.join(' and ')}. What the last command changed may be missing${isInDirectory ? `: it is in ${inheritance.cwd}` : ''}. `
        : '') +
      `${kept.env ? 'Apart from those, its' : 'All its'} variables are gone, as are its functions and options` +
      (sandbox ? ", and the files in its sandbox's /tmp and home" : ''),
  );
  if (isInDirectory || !inheritance) return shell;
  throw new HoldfastError(
    'invalid_lifecycle',
    `The command was not run: the shell had ended, and the new one could not return to ${quote(inheritance.cwd)}. ` +
      'Repeat the command if it should run in the new directory.',
  );
}

async function startNew(call: McpToolCall, name: string): Promise<TerminalHandle> {
  const { project, signal } = call;
  const shell = await project.start(name, project.startParamsFor(undefined), signal);
  call.note(`started the shell "${name}"`);
  return shell;
}

export async function openShell(
  call: McpToolCall,
  name: string,
): Promise<{ shell: TerminalHandle; started: boolean }> {
  const { project, signal } = call;
  if (isSessionId(name)) return { shell: await project.terminal(name, signal), started: false };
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
    return { shell: await project.terminal(name, signal), started: false };
  }
}

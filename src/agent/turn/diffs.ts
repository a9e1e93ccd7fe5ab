// Builds the unified diff of an edit. Agents often omit a file's old
// content, which is then read from disk.
import { resolve } from 'node:path';
import { structuredPatch } from 'diff';
import { steadyNow } from '../../system/clock.js';
import type { FileChange } from '../acp/tool-report.js';
import type { AgentContext } from '../core/context.js';
import { agentSees, readAgentFile } from '../process/agent-files.js';

/** The time budget for diffing one edit. Once it is spent, files are shown as wholly removed and added. */
const COMPARE_MS = 20;

function linesOf(text: string, mark: string): string[] {
  return text
    ? text
        .replace(/\n$/, '')
        .split('\n')
        .map((line) => mark + line)
    : [];
}

function hunksOf(before: string, after: string, timeout: number): string {
  const patch =
    timeout > 0 && structuredPatch('', '', before, after, '', '', { context: 3, timeout });
  const [removed, added] = patch ? [[], []] : [linesOf(before, '-'), linesOf(after, '+')];
  const hunks = patch
    ? patch.hunks
    : [
        {
          oldStart: 1,
          oldLines: removed.length,
          newStart: 1,
          newLines: added.length,
          lines: removed.concat(added),
        },
      ];
  const range = (start: number, length: number): string =>
    `${length ? start : start - 1},${length}`;
  return hunks
    .map(
      ({ oldStart, oldLines, newStart, newLines, lines }) =>
        `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}\n`,
    )
    .join('');
}

/** `applied` means that the edit may already be on disk. For `hidesOld`, see `ToolRecord`. */
export function diffOf(
  agent: Pick<AgentContext, 'cwd' | 'sandbox'>,
  changes: FileChange[],
  applied: boolean,
  mayRead: (path: string) => boolean,
): { text: string; hidesOld: boolean } {
  const { cwd } = agent;
  const deadline = steadyNow() + COMPARE_MS;
  let hidesOld = false;
  const texts = changes.map(({ path, oldText, newText = '', patch }) => {
    const name = /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
    if (patch !== undefined) return `--- ${name}\n+++ ${name}\n${patch.replace(/\n?$/, '\n')}`;
    const exists = oldText !== undefined || (!applied && agentSees(agent, resolve(cwd, path)));
    const onDisk = exists && oldText === undefined && mayRead(path);
    const before = onDisk ? readAgentFile(agent, resolve(cwd, path)) : oldText;
    hidesOld ||= exists && before === undefined;
    const hunks = hunksOf(before ?? '', newText, deadline - steadyNow());
    return `--- ${exists ? name : '/dev/null'}\n+++ ${name}\n${hunks}`;
  });
  return { text: texts.join(''), hidesOld };
}

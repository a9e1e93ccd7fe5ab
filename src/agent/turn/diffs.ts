// Builds the unified diff of an edit. Agents often omit a file's old
// content, which is then read from disk.
import { resolve } from 'node:path';
import type { FileChange } from '../acp/tool-report.js';
import type { AgentContext } from '../core/context.js';
import { agentSees, readAgentFile } from '../process/agent-files.js';
import { hunksOf, newDiffBudget } from './line-diff.js';

/** `applied` means that the edit may already be on disk. For `hidesOld`, see `ToolRecord`. */
export function diffOf(
  agent: Pick<AgentContext, 'cwd' | 'sandbox'>,
  changes: FileChange[],
  applied: boolean,
  mayRead: (path: string) => boolean,
): { text: string; hidesOld: boolean } {
  const { cwd } = agent;
  const budget = newDiffBudget();
  let hidesOld = false;
  const texts = changes.map(({ path, oldText, newText = '', patch }) => {
    const name = /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
    if (patch !== undefined) return `--- ${name}\n+++ ${name}\n${patch.replace(/\n?$/, '\n')}`;
    const exists = oldText !== undefined || (!applied && agentSees(agent, resolve(cwd, path)));
    const onDisk = exists && oldText === undefined && mayRead(path);
    const before = onDisk ? readAgentFile(agent, resolve(cwd, path)) : oldText;
    hidesOld ||= exists && before === undefined;
    const hunks = hunksOf(before ?? '', newText, budget);
    return `--- ${exists ? name : '/dev/null'}\n+++ ${name}\n${hunks}`;
  });
  return { text: texts.join(''), hidesOld };
}

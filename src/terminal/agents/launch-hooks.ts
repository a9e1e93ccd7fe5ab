// Hooks for one launch of an agent, which report its turns and its conversation's id. They are added only
// where the agent merges them with the user's own. Each overwrites one file with `STATE ID`, so a
// report outlives the supervisor and holds none of the conversation.
import { closeSync, constants, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { AgentCatalog } from './agent-rules.js';

const REPORT_FILE = 'agent-report';
const REPORT = /^(started|working|blocked|idle) ([\w-]{1,128})\n$/;
const MAX_REPORT_BYTES = 256;

export interface HookReport {
  state: 'working' | 'blocked' | 'idle' | undefined;
  conversationId?: string;
  /** The file's modification time, which identifies the report. */
  writtenAt: number;
}

interface Launch {
  args: string[];
  env: Record<string, string>;
  /** Files to write into the session's shell directory, by name. */
  files: Record<string, string>;
}

/** It prints nothing and never fails, either of which Claude Code would act on. */
function claudeHook(state: string): object[] {
  const id = `$(grep -o '"session_id": *"[^"]*"' | head -n 1 | cut -d '"' -f 4)`;
  const command = `{ id=${id}; echo "${state} $id" >"$HOLDFAST_AGENT_REPORT"; } 2>/dev/null; true`;
  return [{ hooks: [{ type: 'command', command }] }];
}

const CLAUDE_SETTINGS = JSON.stringify({
  hooks: {
    SessionStart: claudeHook('started'),
    UserPromptSubmit: claudeHook('working'),
    PermissionRequest: claudeHook('blocked'),
    Stop: claudeHook('idle'),
  },
});

/** An OpenCode that a tool starts inherits the plugin, so the first process claims the report. */
const OPENCODE_PLUGIN = `import { writeFile } from 'node:fs/promises';
export default async () => {
  const { env, pid } = process;
  if ((env.HOLDFAST_AGENT_PID ??= String(pid)) !== String(pid)) return {};
  const subAgents = new Set();
  let written = Promise.resolve();
  return {
    async event({ event: { type, properties: { sessionID, info, status } = {} } }) {
      if (type === 'session.created' && info?.parentID) subAgents.add(info.id);
      let state = type.endsWith('.asked') ? 'blocked' : type.endsWith('.replied') && 'working';
      if (type === 'session.status') state = status?.type === 'idle' ? 'idle' : 'working';
      if (!state || !sessionID || subAgents.has(sessionID)) return;
      const report = () => writeFile(env.HOLDFAST_AGENT_REPORT, state + ' ' + sessionID + '\\n');
      written = written.then(report).catch(() => {});
    },
  };
};
`;

function hooksFor(
  agentId: string,
  { args, env }: Launch,
  directory: string,
): Partial<Launch> | undefined {
  // A session that is started again from another's arguments has the hooks already.
  if (agentId === 'claude' && args.includes(CLAUDE_SETTINGS)) return {};
  // Of two such options, only the last would count.
  if (agentId === 'claude' && !args.some((arg) => /^--settings(?:=|$)/.test(arg)))
    return { args: ['--settings', CLAUDE_SETTINGS, ...args] };
  if (agentId !== 'opencode' || env.OPENCODE_CONFIG_CONTENT !== undefined) return undefined;
  // With any plugin, OpenCode waits for the install of its plugin package, which needs a network.
  const configHome = env.XDG_CONFIG_HOME || `${env.HOME}/.config`;
  if (!existsSync(`${configHome}/opencode/node_modules`)) return undefined;
  const plugin = [pathToFileURL(`${directory}/holdfast-report.js`).href];
  return {
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ plugin }) },
    files: { 'holdfast-report.js': OPENCODE_PLUGIN },
  };
}

/** Returns the launch of `file` with hooks, or unchanged. `directory` is the shell directory. */
export function withHooks(
  catalog: AgentCatalog,
  file: string,
  launch: Launch,
  directory: string,
): Launch {
  const { rules, isBatch } = catalog.identify([file, ...launch.args]) ?? {};
  const isAgentItself = rules?.hooks && !isBatch && rules.isProgram(file);
  const hooks = isAgentItself && hooksFor(rules.agentId, launch, directory);
  if (!hooks) return launch;
  return {
    args: hooks.args ?? launch.args,
    env: { ...launch.env, ...hooks.env, HOLDFAST_AGENT_REPORT: `${directory}/${REPORT_FILE}` },
    files: { ...launch.files, ...hooks.files, [REPORT_FILE]: '' },
  };
}

/** Returns `undefined` if there is no report, or one is being written. */
export function readHookReport(directory: string): HookReport | undefined {
  try {
    const fd = openSync(`${directory}/${REPORT_FILE}`, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const bytes = Buffer.alloc(MAX_REPORT_BYTES);
      const [, word, conversationId] =
        REPORT.exec(bytes.toString('utf8', 0, readSync(fd, bytes))) ?? [];
      const state = (['working', 'blocked', 'idle'] as const).find((each) => each === word);
      return word ? { state, conversationId, writtenAt: fstatSync(fd).mtimeMs } : undefined;
    } finally {
      closeSync(fd);
    }
  } catch {
    // Most launches have no hooks, and the screen is enough without them.
    return undefined;
  }
}

// The MCP server: the table of tools, and what every call of one has in common.
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type {
  CallToolResult,
  ServerNotification,
  ServerRequest,
} from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import type { Client } from '../client/client.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { Caller } from '../protocol/caller.js';
import type { OwnTool } from '../protocol/own-tools.js';
import { version } from '../system/installation.js';
import { within } from '../system/timers.js';
import { Project, type StartParams, type Told } from './project.js';
import { LONGEST_WAIT_MS, type Tool } from './tool.js';
import { agentCancel, agentPrompt, agentStart, agentWait } from './tools/agents.js';
import { close } from './tools/close.js';
import { exec } from './tools/exec.js';
import { list } from './tools/list.js';
import { monitor } from './tools/monitor.js';
import { read } from './tools/read.js';
import { screen } from './tools/screen.js';
import { search } from './tools/search.js';
import { send } from './tools/send.js';
import { signal } from './tools/signal.js';
import { start } from './tools/start.js';
import { wait } from './tools/wait.js';

const TOOLS: Record<OwnTool, Tool> = {
  exec,
  start,
  read,
  screen,
  send,
  wait,
  search,
  monitor,
  signal,
  list,
  close,
  agent_start: agentStart,
  agent_prompt: agentPrompt,
  agent_wait: agentWait,
  agent_cancel: agentCancel,
};

const INSTRUCTIONS =
  'Holdfast gives you terminals that last. Use exec for shell commands: it returns the true exit code, and tells you when a ' +
  'command asks for input, which send answers. Use start for servers and other long programs, and wait, not sleep or repeated reads, ' +
  'to learn when something has happened. Each result holds only output that is new. Close what you no longer need.';

const PROGRESS_MS = 5000;
const ROOTS_MS = 2000;

/** Even with the services away, a call is answered by then. */
const LONGEST_CALL_MS = LONGEST_WAIT_MS + 4000;

interface McpHost {
  connect(caller: Caller): Promise<Client>;
  /** By default the client's first root, or else this process's folder. */
  project?: string;
  /** What the client has been told, by session, if that must outlast this server. */
  told?: Map<string, Told>;
  /** For an agent that Holdfast hosts: what its names end in, and Holdfast's version, whose files it may not see. */
  hosted?: { suffix: string; version: string };
  /** What a session that starts in that folder is given. */
  startParams(cwd: string): StartParams;
}

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

async function rootOf({ server }: McpServer): Promise<string | undefined> {
  if (!server.getClientCapabilities()?.roots) return undefined;
  try {
    const { roots } = await server.listRoots(undefined, { timeout: ROOTS_MS });
    return roots[0] && fileURLToPath(roots[0].uri).replace(/(?<=.)\/$/, '');
  } catch {
    // It does not answer, or its root is not a folder here.
    return undefined;
  }
}

async function openProject(mcp: McpServer, host: McpHost): Promise<Project> {
  const id = `mcp:${mcp.server.getClientVersion()?.name ?? ''}`.slice(0, 128);
  const folder = host.project ?? (await rootOf(mcp)) ?? process.cwd();
  return new Project(
    await host.connect({ kind: 'agent', id }),
    folder,
    host.startParams,
    host.told,
    host.hosted?.suffix,
  );
}

function failure(text: string): CallToolResult {
  return { isError: true, content: [{ type: 'text', text }] };
}

async function callTool(
  row: Tool,
  args: Record<string, unknown>,
  extra: Extra,
  opening: Promise<Project>,
): Promise<CallToolResult> {
  const begunAt = Date.now();
  const ending = new AbortController();
  const progressToken = extra._meta?.progressToken;
  const reporting = setInterval(() => {
    if (progressToken === undefined) return;
    const params = {
      progressToken,
      progress: Math.round((Date.now() - begunAt) / 1000),
      message: 'Still running.',
    };
    // The client may have gone.
    extra.sendNotification({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_MS);
  try {
    const running = opening.then((project) => {
      const readyAt = Date.now();
      const timeLeft = (askedMs = Infinity): number =>
        Math.max(0, Math.min(readyAt + askedMs, begunAt + LONGEST_WAIT_MS) - Date.now());
      return row.run(args, { project, signal: ending.signal, timeLeft });
    });
    const result = await within(LONGEST_CALL_MS, running, extra.signal);
    if (!result)
      return failure(
        'Holdfast has not answered in time. What was asked may have been done: look before you repeat it.',
      );
    return { content: [{ type: 'text', text: result.text }], structuredContent: result.data };
  } catch (error) {
    return failure(
      `${codeOf(error) ?? 'error'}: ${messageOf(error).replace(/ Valid now: .*/, '')}`,
    );
  } finally {
    clearInterval(reporting);
    ending.abort();
  }
}

export function createMcpServer(host: McpHost): McpServer {
  const mcp = new McpServer(
    { name: 'holdfast', version: host.hosted?.version ?? version() },
    { instructions: INSTRUCTIONS },
  );
  let opening: Promise<Project> | undefined;
  // The services are not started until a tool needs them, and a failure is tried again.
  const project = (): Promise<Project> =>
    (opening ??= openProject(mcp, host).catch((error: unknown) => {
      opening = undefined;
      throw error;
    }));
  for (const [name, row] of Object.entries(TOOLS)) {
    const { title, description, annotations } = row;
    const schemas = { inputSchema: z.strictObject(row.input), outputSchema: z.object(row.output) };
    mcp.registerTool(name, { title, description, annotations, ...schemas }, (args, extra) =>
      callTool(row, args, extra, project()),
    );
  }
  return mcp;
}

/** Resolves when the client has gone. */
export async function serveStdio(host: McpHost): Promise<void> {
  const mcp = createMcpServer(host);
  await mcp.connect(new StdioServerTransport());
  await new Promise((resolve) => process.stdin.once('end', resolve).once('close', resolve));
  await mcp.close();
}

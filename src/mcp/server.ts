// The MCP server: lists the tools, dispatches calls to them, and serves one client over stdio.
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  type Tool as ListedTool,
} from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import type { Client } from '../client/client.js';
import type { Caller } from '../protocol/caller.js';
import { quote } from '../protocol/errors.js';
import { OWN_TOOLS, type OwnTool } from '../protocol/own-tools.js';
import { version } from '../system/installation.js';
import { waitAtMost } from '../system/timers.js';
import { callTool } from './call-tool.js';
import { mayHaveShell, stdioIdentity } from './project/client-identity.js';
import { RENEW_MS, type OwnShell } from './project/own-shell.js';
import { Project, type ProjectOptions } from './project/project.js';
import { failure, notesShape } from './results/report.js';
import { StdioTransport } from './transport/stdio-transport.js';
import { inputSchemaOf, outputSchemaOf } from './tool-schemas.js';
import type { McpTool } from './tool.js';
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

const TOOLS: Record<OwnTool, McpTool> = {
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

/** Each sentence is included only if the tools that it names are enabled. */
const INSTRUCTIONS: [OwnTool[], string][] = [
  [[], 'Holdfast gives you persistent terminals. Each result holds only output that is new.'],
  [['exec'], 'Use exec for shell commands: it returns the true exit code.'],
  [['send'], 'When a program asks for input, reply with send.'],
  [['start'], 'Use start for servers and other long programs.'],
  [['wait'], 'Use wait, not sleep or repeated reads, to learn when something has happened.'],
  [['close'], 'Close what you no longer need.'],
];

const ROOTS_TIMEOUT_MS = 2000;
const RELEASE_MS = 1000;
const MAX_PROBLEMS_LENGTH = 1000;

type Server = McpServer['server'];

interface ServerOptions {
  /** Defaults to all tools. */
  tools?: readonly OwnTool[];
  /** Passed in for a hosted agent, whose sandbox may hide Holdfast's package.json. */
  version?: string;
  project(server: Server): Promise<Project>;
}

interface StdioHost extends Pick<ProjectOptions, 'startParams'>, Pick<ServerOptions, 'tools'> {
  connect(caller: Caller): Promise<Client>;
  /** Defaults to the client's first root, or else this process's directory. */
  project?: string;
  /**
   * For an agent that Holdfast hosts: the suffix of its sessions' names, and Holdfast's version.
   */
  hosted?: { suffix: string; version: string };
}

function describeTool(name: OwnTool): ListedTool {
  const { title, description, annotations, input, output } = TOOLS[name];
  return {
    ...{ name, title, description, annotations },
    inputSchema: inputSchemaOf(z.strictObject(input)),
    outputSchema: outputSchemaOf(z.object({ ...notesShape, ...output })),
  };
}

/**
 * Uses low-level handlers, because the MCP SDK's tool registry would send full draft-07 schemas.
 */
export function createMcpServer({ tools = OWN_TOOLS, ...options }: ServerOptions): Server {
  const instructions = INSTRUCTIONS.filter(([named]) => named.every((each) => tools.includes(each)))
    .map(([, sentence]) => sentence)
    .join(' ');
  const { server } = new McpServer(
    { name: 'holdfast', version: options.version ?? version() },
    { instructions },
  );
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(describeTool) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => {
    const name = tools.find((each) => each === params.name);
    if (!name)
      return failure(`There is no tool ${quote(params.name)}. The tools are ${tools.join(', ')}.`);
    const { data, error } = z.strictObject(TOOLS[name].input).safeParse(params.arguments ?? {});
    if (data) return callTool(TOOLS[name], data, extra, options.project(server));
    const problems = z.prettifyError(error).slice(0, MAX_PROBLEMS_LENGTH);
    return failure(`invalid_request: Nothing was done. These arguments are invalid:\n${problems}`);
  });
  return server;
}

async function rootOf(server: Server): Promise<string | undefined> {
  if (!server.getClientCapabilities()?.roots) return undefined;
  try {
    const { roots } = await server.listRoots(undefined, { timeout: ROOTS_TIMEOUT_MS });
    return roots[0] && fileURLToPath(roots[0].uri).replace(/(?<=.)\/$/, '');
  } catch {
    // The client did not reply, or its root is not a local path. The caller has a default.
    return undefined;
  }
}

async function openProject(server: Server, host: StdioHost): Promise<Project> {
  const clientName = server.getClientVersion()?.name ?? '';
  const directory = host.project ?? (await rootOf(server)) ?? process.cwd();
  const client = await host.connect({ kind: 'agent', id: `mcp:${clientName}`.slice(0, 128) });
  const hasOwnShell = !host.hosted && mayHaveShell(client.login);
  return new Project(client, {
    directory,
    startParams: host.startParams,
    identity: hasOwnShell ? stdioIdentity(clientName) : undefined,
    hostedSuffix: host.hosted?.suffix,
  });
}

/** Resolves when the client has disconnected. */
export async function serveStdio(host: StdioHost): Promise<void> {
  let opening: Promise<Project> | undefined;
  let project: Project | undefined;
  const server = createMcpServer({
    tools: host.tools,
    version: host.hosted?.version,
    // Connects on the first tool call, which may start the services. A failure is retried next
    // call.
    project: (connected) =>
      (opening ??= openProject(connected, host).then(
        (opened) => (project = opened),
        (error: unknown) => {
          opening = undefined;
          throw error;
        },
      )),
  });
  await server.connect(new StdioTransport());
  const heldShell = (): OwnShell | undefined =>
    project?.memory.shellName ? project.ownShell : undefined;
  // A failed renewal is made up for by the next renewal or call.
  const renewing = setInterval(
    () =>
      void heldShell()
        ?.renew(AbortSignal.timeout(RENEW_MS))
        .catch(() => {}),
    RENEW_MS,
  );
  await new Promise((resolve) => {
    process.stdin.once('end', resolve).once('close', resolve);
    process.stdout.on('error', resolve);
  });
  clearInterval(renewing);
  await server.close();
  // If the release fails, the shell is free once this process exits or its assignment expires.
  const releasing = heldShell()
    ?.release(AbortSignal.timeout(RELEASE_MS))
    .catch(() => {});
  if (releasing) await waitAtMost(RELEASE_MS, releasing);
}

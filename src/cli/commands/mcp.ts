// `holdfast mcp`: the MCP server, on stdin and stdout.
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { messageOf } from '../../protocol/errors.js';
import { chooseTools, type OwnTool } from '../../protocol/own-tools.js';
import type { CliCommand } from './shared/command.js';
import { ownEnvironment, ownUmask } from '../options/start-options.js';

function toolList(text: string): OwnTool[] {
  try {
    return chooseTools(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export const mcp: CliCommand<{ project?: string; tools?: OwnTool[] }> = {
  usage: 'mcp',
  summary: 'serve the Model Context Protocol on stdin and stdout',
  details: "Session names belong to the project's directory. Sessions outlive this process.",
  examples: [
    'claude mcp add holdfast -- holdfast mcp',
    'holdfast mcp --tools exec,send,read,signal',
  ],
  configure(command) {
    command
      .option(
        '--project <directory>',
        "the project's directory (default: the client's first root, else this one)",
      )
      .option('--tools <names>', 'offer only these tools, separated by commas', toolList);
  },
  async run(context, _, { project, tools }) {
    const settings = await context.settings();
    const local = await context.isLocal();
    const [{ connectWith }, { serveStdio }] = await Promise.all([
      import('../../client/connect.js'),
      import('../../mcp/server.js'),
    ]);
    await serveStdio({
      connect: (caller) =>
        connectWith(settings, { caller: context.caller ?? caller, onNotice: context.notify }),
      tools,
      project: project === undefined ? undefined : resolve(project),
      // Elsewhere, this machine's directories and variables mean nothing.
      startParams: (cwd) =>
        local ? { cwd, callerEnv: ownEnvironment(cwd, true), umask: ownUmask() } : {},
    });
  },
};

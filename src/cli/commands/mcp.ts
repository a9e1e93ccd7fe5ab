// `holdfast mcp`: runs the MCP server on stdin and stdout.
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { messageOf } from '../../protocol/errors.js';
import { chooseTools, type OwnTool } from '../../protocol/own-tools.js';
import { ownEnvironment, ownUmask } from '../options/start-options.js';
import type { CliCommand } from './common/command.js';

function parseToolList(text: string): OwnTool[] {
  try {
    return chooseTools(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export const mcp: CliCommand<{ project?: string; tools?: OwnTool[] }> = {
  usage: 'mcp',
  summary: 'run an MCP server on stdin and stdout',
  details:
    'Gives a coding agent tools to run terminals. Session names are scoped to the project directory, and sessions outlive this process.',
  examples: [
    'claude mcp add holdfast -- holdfast mcp',
    'holdfast mcp --tools exec,send,read,signal',
  ],
  configure(command) {
    command
      .option(
        '--project <directory>',
        "project directory (default: the client's first root, or the current directory)",
      )
      .option('--tools <names>', 'offer only these tools (comma-separated)', parseToolList);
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
      // This machine's paths and environment do not apply on a remote node.
      startParams: (cwd) =>
        local ? { cwd, callerEnv: ownEnvironment(cwd, true), umask: ownUmask() } : {},
    });
  },
};

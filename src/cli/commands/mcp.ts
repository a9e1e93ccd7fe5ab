// `holdfast mcp`: the MCP server, on stdin and stdout.
import { resolve } from 'node:path';
import type { CliCommand } from '../command.js';
import { ownEnvironment, ownUmask } from '../start-options.js';

export const mcp: CliCommand<{ project?: string }> = {
  usage: 'mcp',
  summary: 'serve the Model Context Protocol on stdin and stdout',
  details: "Session names belong to the project's folder. Sessions outlive this process.",
  examples: ['claude mcp add holdfast -- holdfast mcp'],
  configure(command) {
    command.option(
      '--project <folder>',
      "the project's folder (default: the client's first root, else this one)",
    );
  },
  async run(context, _, { project }) {
    const settings = await context.settings();
    const local = await context.isLocal();
    const [{ connectWith }, { serveStdio }] = await Promise.all([
      import('../../client/connect.js'),
      import('../../mcp/server.js'),
    ]);
    await serveStdio({
      connect: (caller) =>
        connectWith(settings, { caller: context.caller ?? caller, onNotice: context.say }),
      project: project === undefined ? undefined : resolve(project),
      // Elsewhere, this machine's folders and variables mean nothing.
      startParams: (cwd) =>
        local ? { cwd, callerEnv: ownEnvironment(cwd, true), umask: ownUmask() } : {},
    });
  },
};

// One stack and gateway shared by a file of MCP tests, in which each test has its own project.
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { httpMcpClient, mcpClient } from '../../support/mcp-client.js';
import { eventually } from '../../support/processes.js';
import { OWNER } from '../../support/stack.js';

export const TRANSPORTS = ['stdio', 'http'];

/** With `http: false` no gateway is started. Other options go to the stack. */
export function sharedProjects({ http = true, ...options } = {}) {
  const stack = sharedStack(options);
  const gateway = http ? sharedGateway(stack) : undefined;
  /** Runs a CLI command against the stack. */
  const cli = (command, ...args) =>
    holdfast(stack.scratch, [...command.split(' '), '--nats', stack.nats.url, ...args]);
  function newProject(transport) {
    const directory = mkdtempSync(stack.scratch.path('project-'));
    const connect = async (more = {}) => {
      if (transport === 'http') return httpMcpClient(gateway, { project: directory }, more);
      const args = ['--nats', stack.nats.url, '--owner', OWNER, ...(more.args ?? [])];
      return mcpClient(stack.scratch, { cwd: directory, ...more, args });
    };
    const exists = (name) => existsSync(`${directory}/${name}`);
    return {
      ...{ directory, connect, exists },
      /** A shell command that blocks until `open` is called with the same name. */
      gate: (name) => `until [ -e ${directory}/${name} ]; do sleep 0.05; done`,
      open: (name) => writeFileSync(`${directory}/${name}`, ''),
      touch: (name) => `touch ${directory}/${name}`,
      touched: (name) => eventually(name, () => exists(name)),
    };
  }
  return { stack, gateway, cli, newProject };
}

// One stack and gateway for a file of tests, in which each test has a project of its own.
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { httpMcpClient, mcpClient } from '../../support/mcp-client.js';
import { eventually } from '../../support/processes.js';
import { OWNER } from '../../support/stack.js';

export const TRANSPORTS = ['stdio', 'http'];

export function sharedProjects(options) {
  const stack = sharedStack(options);
  const gateway = sharedGateway(stack);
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
      /** A command that lasts until `open` is called with that name. */
      gate: (name) => `until [ -e ${directory}/${name} ]; do sleep 0.05; done`,
      open: (name) => writeFileSync(`${directory}/${name}`, ''),
      touch: (name) => `touch ${directory}/${name}`,
      touched: (name) => eventually(name, () => exists(name)),
    };
  }
  return { stack, gateway, newProject };
}

// Sets up one test of the dashboard: an owner of its own on a shared stack, and windows for it.
import { expect, onTestFinished } from 'vitest';
import { UserWindow } from './user-window.js';

let owners = 0;

export async function newUser(stack) {
  const owner = `user${++owners}`;
  const client = await stack.connect({ owner });
  const cwd = stack.scratch.user;
  const sh = (name, command, params) => {
    const until = command.includes('echo ready') ? { kind: 'match', pattern: 'ready' } : undefined;
    return client.start({ name, command, shell: 'sh', profile: 'clean', cwd, until, ...params });
  };
  return {
    ...{ owner, client, sh },
    async shell(name, params) {
      const session = await client.start({ name, shell: 'bash', profile: 'clean', cwd, ...params });
      await session.exec(`PS1='${name}> '; clear`);
      return session;
    },
    /** Prints what it is sent. */
    recorder: (name) => sh(name, 'stty raw -echo; echo ready; exec cat -v'),
    agent: (name, text, params) =>
      client.createAgent({ agentId: 'scripted', name, text, cwd, ...params }),
    window({ env, ...size } = {}) {
      const services = env?.HOLDFAST_URL ? {} : { HOLDFAST_NATS_URL: stack.nats.url };
      const window = new UserWindow(stack.scratch, {
        ...size,
        env: { ...services, HOLDFAST_OWNER: owner, ...env },
      });
      onTestFinished(async () => {
        await window.close();
        expect(window.raw).not.toMatch(/\(node:\d+\)/);
      });
      return window;
    },
  };
}

/** A pattern for the selected row. */
export const selected = (name) => new RegExp(`^›. ${name} `, 'm');

/** The names in the list, from the top. */
export function namesIn(window) {
  const rows = window.lines.slice(
    1,
    window.lines.findIndex((line) => line.startsWith('╭')),
  );
  return rows.map((row) => row.slice(3).split('  ')[0]).filter((name) => name !== 'SESSION');
}

export async function inboxOf(client) {
  const { items } = await client.call('inbox.list', {});
  return items.map(({ session, kind }) => `${session.name} ${kind}`);
}

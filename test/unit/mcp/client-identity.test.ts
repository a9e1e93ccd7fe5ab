// Whether the MCP client that a shell is assigned to counts as alive.
import { expect, it } from 'vitest';
import { isLive, stdioIdentity } from '../../../src/mcp/project/client-identity.js';

const local = stdioIdentity('test');
const isLiveFor = (identity, ms) =>
  isLive({ assignee: JSON.stringify(identity), expiresAt: Date.now() + ms });

it('a client on this machine is alive as long as its process, whatever the expiry', () => {
  const pidReused = { ...local, startTicks: 1 };
  expect([isLiveFor(local, -1), isLiveFor(pidReused, 60_000)]).toEqual([true, false]);
});

it('a client on another machine is alive until its assignment expires', () => {
  const remote = { ...local, machine: 'other' };
  expect([isLiveFor(remote, 60_000), isLiveFor(remote, -1)]).toEqual([true, false]);
});

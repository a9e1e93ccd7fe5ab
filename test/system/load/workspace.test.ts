// Tests listing a workspace of 100,000 files.
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { agentsSetting } from '../../support/agents.js';
import { ownStack } from '../../support/fixtures.js';
import { newWorkspace } from '../../support/workspaces.js';

const COUNT = 100_000;

it.each([
  ['one directory', () => 'all'],
  ['a thousand directories', (number) => `all/${number % 10}/${number % 1000}`],
])(
  '100,000 files in %s are listed in pages while the shard stays responsive',
  async (_, directoryOf) => {
    const stack = await ownStack({ settings: { AGENTS: agentsSetting(), SUPERVISOR_SHARDS: 1 } });
    const workspace = await newWorkspace(stack);
    const paths = Array.from(
      { length: COUNT },
      (_, number) => `${directoryOf(number)}/file-${number}`,
    );
    for (let number = 0; number < 1000; number++)
      mkdirSync(`${workspace.path}/${directoryOf(number)}`, { recursive: true });
    for (const path of paths) writeFileSync(`${workspace.path}/${path}`, '');
    const agent = await workspace.agent();

    const found = [];
    for (let page, first = true; first || page; first = false) {
      const listed = await agent.call('workspace.files', { query: 'FILE-', limit: 5000, page });
      found.push(...listed.entries.map(({ path }) => path));
      page = listed.nextPage;
    }
    expect(found.length).toBe(COUNT);
    expect(found.sort().join() === paths.sort().join()).toBe(true);

    // A session replies in order unless a call waits. If the listing blocked the shard's thread, no
    // call could overtake it.
    let [listing, overtook] = [true, 0];
    const search = agent
      .call('workspace.files', { query: 'nothing' })
      .finally(() => (listing = false));
    for (; listing; overtook++) await agent.refresh();
    expect(await search).toMatchObject({ entries: [], truncated: true });
    expect(overtook).toBeGreaterThan(10);
  },
  180_000,
);

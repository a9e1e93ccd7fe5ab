// Benchmark: a checkpoint of a large worktree with a few changes, compared with `git status` there.
import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { git, newRepository } from '../test/support/workspaces.js';
import { compare, timeOf } from './figures.js';

const FILES = Number(process.env.FILES ?? 100_000);
const CHANGES = 10;

/** git reads a file again and again while it is as new as the index. */
const SETTLE_MS = 3000;

const pathOf = (index) => `package${index % 50}/module${index % 2500}/file${index}.ts`;

export async function checkpoint(services) {
  const files = Array.from({ length: FILES }, (_, index) => [
    pathOf(index),
    `export const value = ${index};\n`,
  ]);
  const repository = await newRepository(services, Object.fromEntries(files));
  const agent = await repository.agent({ worktree: {} });
  const [worktree, { path }] = [services.client.worktree(agent.facts), agent.facts.worktree];
  // This call takes the same snapshot as a turn does, and returns once it is stored.
  const take = () => timeOf(() => worktree.call('worktree.markReviewed'));
  await sleep(SETTLE_MS);
  git(path, 'status');
  console.log(`\nThe worktree's first checkpoint took ${(await take()).toFixed(0)} ms.`);
  let round = 0;
  const change = () => {
    round++;
    for (let index = 0; index < CHANGES - 2; index++)
      appendFileSync(`${path}/${pathOf(index * 997)}`, `// ${round}\n`);
    for (const name of ['new1.ts', 'package1/new2.ts'])
      writeFileSync(`${path}/${name}`, `// ${round}\n`);
  };
  const status = () => promisify(execFile)('git', ['status', '--porcelain'], { cwd: path });
  await compare(
    { title: `${FILES.toLocaleString('en')} files, ${CHANGES} of them just changed`, digits: 0 },
    { checkpoint: () => (change(), take()), 'git status': () => (change(), timeOf(status)) },
  );
}

// `holdfast completion`, by pressing Tab in real shells.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { describeIf, describeWith } from '../../support/needs.js';
import { CLI } from '../../support/scratch.js';
import { onScreen, PROMPT, reached } from '../../support/sessions.js';

const stack = sharedStack();

/** It would create the file `ran` if a shell took it for code. */
const HOSTILE = '$(touch ran) `touch ran` (touch ran) \x1b[2J:';

beforeAll(async () => {
  const { scratch } = stack;
  for (const name of ['bin', 'user/reports']) mkdirSync(scratch.path(name), { recursive: true });
  const program = `#!/bin/sh\nexec ${process.execPath} ${CLI} "$@"\n`;
  writeFileSync(scratch.path('bin/holdfast'), program, { mode: 0o755 });
  await stack.sh(`sleep 600 # ${HOSTILE}`, { name: 'backend-1', labels: { team: 'web' } });
  await stack.sh('sleep 600', { name: 'backend-2', labels: { team: HOSTILE } });
});

function pressesTab(shell, load) {
  it('completes commands, options, values, names, labels and directories', async () => {
    const { scratch, nats } = stack;
    const PATH = `${scratch.path('bin')}:${process.env.PATH}`;
    const env = { ...scratch.env, PATH, HOLDFAST_NATS_URL: nats.url, TERM: 'xterm-256color' };
    const session = await stack.shell(shell, { env, cols: 200, until: PROMPT });
    expect(await session.exec(load)).toMatchObject({ exitCode: 0 });
    // The key after a Tab is handled once the completion is done.
    for (const [keys, line] of [
      ['agent cat\t--js\t', 'agent catalog --json '],
      ['logs --stream stde\t--label=team=\t', 'logs --stream stderr --label=team=web '],
      ['start --cwd rep\t', 'start --cwd reports/'],
      ['rm backend-1 b\t', 'rm backend-1 backend-2 '],
      ['logs -fn 3 b\t', 'logs -fn 3 backend-'],
    ]) {
      await session.write(`\x15holdfast ${keys}`);
      await reached(session, onScreen(`holdfast ${line}`.trimEnd()));
    }
    await session.write('\t\t');
    await expect
      .poll(async () => (await session.screen()).text)
      .toMatch(
        shell === 'bash'
          ? /backend-1 +backend-2/
          : /backend-1 .*running, sleep 600 # \$\(touch ran\)/,
      );
    expect(existsSync(`${scratch.user}/ran`)).toBe(false);
    await session.delete();
  });
}

const FISH = 'holdfast completion fish | source';
const fish4 = process.env.FISH_4 ?? '';

describeWith(['bash'], 'bash', () => pressesTab('bash', 'eval "$(holdfast completion bash)"'));
describeWith(['zsh'], 'zsh', () => pressesTab('zsh', 'eval "$(holdfast completion zsh)"'));
describeWith(['fish'], 'fish', () => pressesTab('fish', FISH));
describeIf(existsSync(fish4), 'fish 4, named by FISH_4', 'fish 4', () => pressesTab(fish4, FISH));

it('is silent while the services are down, and does not start them', async () => {
  const scratch = ownScratch();
  const result = await holdfast(scratch, ['completion', '--reply'], { input: 'attach\0\0' });
  expect(result).toMatchObject({ status: 0, stdout: 'words\n', stderr: '' });
  expect((await holdfast(scratch, ['status'])).status).toBe(3);
});

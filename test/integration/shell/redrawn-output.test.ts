import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { LAST_FRAME, pulling } from '../../support/redrawing.js';
import { PROMPT, reached, seen, textOf } from '../../support/sessions.js';

const stack = sharedStack();

const TWO_LINE_PROMPT = {
  bash: `PS1='top\\n> '`,
  zsh: `PROMPT=$'top\\n> '`,
  fish: `function fish_prompt; echo top; echo -n '> '; end`,
};

for (const shell of ['bash', 'zsh', 'fish', 'dash']) {
  describeWith([shell], `in ${shell}`, () => {
    it('exec returns the last frame and the warning, from output far larger than maxBytes', async () => {
      writeFileSync(`${stack.scratch.user}/pull.sh`, pulling(20_000));
      const session = await stack.shell(shell);
      const ran = await session.exec({ command: 'sh pull.sh', maxBytes: 1000 });
      expect(ran).toMatchObject({ output: LAST_FRAME, truncated: false });
      expect(ran.range.end - ran.range.start).toBeGreaterThan(1e6);
    });

    it('holdfast exec prints them once, to a pipe', async () => {
      writeFileSync(
        `${stack.scratch.user}/pull.sh`,
        `printf '\\033[?25l'; ${pulling(20_000)}; printf end`,
      );
      const { id } = await stack.shell(shell);
      const args = ['--nats', stack.nats.url, '--owner', 'me', 'exec', id, 'sh pull.sh'];
      expect(await holdfast(stack.scratch, args)).toMatchObject({
        status: 0,
        stdout: `${LAST_FRAME}end`,
      });
    });

    it.runIf(shell in TWO_LINE_PROMPT)(
      "a prompt's redrawing leaves a command's output whole",
      async () => {
        const session = await stack.shell(shell);
        await session.exec(TWO_LINE_PROMPT[shell]);
        expect((await session.exec(`printf '%s\\n%s' first last`)).output).toBe('first\nlast');
        await reached(session, PROMPT);
        await session.write(`echo ${'x'.repeat(100)}`);
        await session.resize({ cols: 50 });
        await session.write({ keys: ['ctrl+a', 'ctrl+k', 'ctrl+l'] });
        await session.write({ text: `printf 'e%s\\n' nd`, enter: true });
        await seen(session, 'end\n');
        expect(await textOf(session)).toMatch(/^first\nlast/m);
      },
    );
  });
}

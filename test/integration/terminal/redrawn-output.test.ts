import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { collect, EXIT, outputOf, seen, textOf } from '../../support/sessions.js';
import { emulatedLines, LAST_FRAME, linesOf, pulling } from '../../support/redrawing.js';
import { ROOT } from '../../support/scratch.js';

const stack = sharedStack();

describe('a display of three lines', () => {
  it.each([true, false])(
    'shows only its last frame in reads and searches (pty: %s)',
    async (pty) => {
      const session = await stack.sh(pulling(4000), { pty, until: EXIT });
      expect(await textOf(session, { maxBytes: 500 })).toBe(LAST_FRAME);
      expect((await session.read({ maxBytes: 500 })).text).toBe(LAST_FRAME);
      expect((await session.read({ tailLines: 4, maxBytes: 500 })).text).toBe(LAST_FRAME);
      const found = await collect(session.search({ pattern: 'layer|WARN', regex: true }));
      expect(found.map(({ line }) => `${line}\n`).join('')).toBe(LAST_FRAME);
      expect((await session.read({ cursor: found[2].cursor })).text).toMatch(
        /^layer b.*\nlayer c.*\n$/,
      );
    },
  );

  it('may overwrite a line of another program, which a search still finds', async () => {
    const frame = "printf '\\033[2A\\033[2KA\\n\\033[2KB\\n'";
    const session = await stack.sh(`echo a; echo b; ${frame}; echo 'disk full'; ${frame}`, {
      until: EXIT,
    });
    expect(await textOf(session)).not.toContain('disk full');
    expect(await collect(session.search({ pattern: 'full$', regex: true }))).toMatchObject([
      { line: 'disk full' },
    ]);
  });

  it('is partial while it may be redrawn, and becomes text for a waiting reader once it is stable', async () => {
    const session = await stack.sh(`${pulling(40)}; printf '\\033[3A\\033[3Bend\\n'; read x`);
    await seen(session, 'end\n');
    let [text, cursor] = ['', 0];
    while (!text.endsWith('end\n')) {
      const page = await session.read({ cursor, waitMs: 60_000 });
      [text, cursor] = [text + page.text, page.range.end];
    }
    expect([text, session.facts.lifecycle]).toEqual([`${LAST_FRAME}end\n`, 'running']);
  });
});

it("a real test runner's summary matches what xterm shows", async () => {
  const test =
    'for (let n = 0; n < 8; n++) it(`t${n}`, () => new Promise((done) => setTimeout(done, 200, console.log(n))));';
  writeFileSync(`${stack.scratch.user}/slow.test.js`, test);
  const argv = [process.execPath, `${ROOT}node_modules/vitest/vitest.mjs`, 'run', '--globals'];
  const session = await stack.client.start({ argv, cwd: stack.scratch.user });
  const raw = await outputOf(session);
  expect(String(raw).split('Test Files').length).toBeGreaterThan(2);
  expect(linesOf(await textOf(session, { maxBytes: 400 }))).toEqual(
    emulatedLines(raw, session.facts),
  );
});

it('lines that wrapped are counted by the width that the terminal had at the time', async () => {
  const draw = (name) => `printf '%050d\\n\\033[%dA\\033[J${name}\\n' 0 $((50 / $(tput cols) + 1))`;
  const script = `echo top; ${draw('narrow')}; echo ready; read x; ${draw('wide')}`;
  const session = await stack.sh(script, { cols: 20 });
  await session.resize({ cols: 80 });
  await session.write({ text: '\n', until: EXIT });
  expect(await textOf(session)).toBe('top\nnarrow\nready\n\nwide\n');
  expect((await session.read({ end: 7 })).partial).toBe('00');
});

it('a search that stops at its limit continues without missing or repeating a redrawn line', async () => {
  const update = (up) => `\\033[${up}A\\033[2Krow ${4 - up} done\\r\\033[${up}B`;
  const script = `printf 'row 0\\nrow 1\\nrow 2\\nrow 3\\n${[1, 3, 2].map(update).join('')}row 4\\n'`;
  const session = await stack.sh(script, { until: EXIT });
  const lines = [];
  for (let from = 0; from !== undefined;) {
    const page = await session.call('terminal.search', { pattern: 'row', limit: 1, from });
    lines.push(...page.matches.map(({ line }) => line));
    from = page.nextFrom;
  }
  expect(lines).toEqual(['row 0', 'row 1 done', 'row 2 done', 'row 3 done', 'row 4']);
});

// Screens that do not fit in one reply.
import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { CLI } from '../../support/scratch.js';
import { failsWith, hintGone, match, onScreen, reached, seen } from '../../support/sessions.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);

const coloursAt = (cell) => [
  cell % 256,
  cell % 251,
  cell % 241,
  cell % 239,
  cell % 233,
  cell % 229,
];
const hex = (parts) => `#${Buffer.from(parts).toString('hex')}`;

/** Every cell has different colours, except in the last row. */
async function picture({ rows, cols }, glyph = '▀') {
  const cells = Array.from({ length: (rows - 1) * cols }, (_, cell) => {
    const colours = coloursAt(cell);
    return `\x1b[38;2;${colours.slice(0, 3).join(';')};48;2;${colours.slice(3).join(';')}m${glyph}`;
  });
  const path = stack.scratch.path(`picture-${rows}-${cols}`);
  writeFileSync(path, `${cells.join('')}\x1b[0m`);
  return stack.sh(`cat ${path}; printf READY; read x; printf '\\033[2Jgone'; read x`, {
    rows,
    cols,
    until: match('READY'),
  });
}

function expectPicture({ cells }, { rows, cols }) {
  const drawn = cells.slice(-rows, -1).flat();
  expect(drawn).toHaveLength((rows - 1) * cols);
  const wrong = drawn.findIndex(({ fg, bg }, cell) => {
    const colours = coloursAt(cell);
    return fg !== hex(colours.slice(0, 3)) || bg !== hex(colours.slice(3));
  });
  expect([wrong, cells.at(-1)[0].text]).toEqual([-1, 'READY']);
}

describe('a true-colour screen', () => {
  const size = { rows: 90, cols: 320 };

  it.each(['locally', 'through a gateway'])('attaches with its colours, %s', async (way) => {
    const session = await picture(size);
    const place =
      way === 'locally'
        ? ['--nats', stack.nats.url, '--owner', 'me']
        : ['--url', gateway.url, '--token', gateway.token];
    const window = await stack.client.start({
      argv: [process.execPath, CLI, ...place, 'attach', session.id],
      ...size,
    });
    await reached(window, onScreen('READY'));
    await seen(window, 'detaches');
    await hintGone(window);
    expectPicture(await window.screen({ format: 'cells' }), size);
    await window.close();
  });

  it('is printed in each format', async () => {
    const session = await picture(size);
    const print = async (format) =>
      (
        await holdfast(stack.scratch, [
          '--nats',
          stack.nats.url,
          'screen',
          session.id,
          '--format',
          format,
        ])
      ).stdout;
    expectPicture({ cells: JSON.parse(await print('cells')) }, size);
    expect(await print('text')).toBe(`${`${'▀'.repeat(320)}\n`.repeat(89)}READY\n`);
    expect((await print('ansi')).match(/\[0;38;2;/g)).toHaveLength(89 * 320);
  });

  it('is exact even if one frame is more output than an emulator normally replays', async () => {
    const large = { rows: 400, cols: 400 };
    const screen = await (await picture(large)).screen({ format: 'cells' });
    expect(screen.exact).toBe(true);
    expectPicture(screen, large);
  });

  it('is paged even as text, without splitting a character', async () => {
    const glyph = `𝐀${'\u0301'.repeat(20)}`;
    const { text } = await (await picture(size, glyph)).screen();
    expect(text === `${`${glyph.repeat(320)}\n`.repeat(89)}READY`).toBe(true);
  });

  it("is frozen at its first page, and another session can't use its page token", async () => {
    const [session, other] = [await picture(size), await stack.sh('cat')];
    const page = (of, name) => of.call('terminal.screen', { format: 'cells', page: name });
    let { part: json, nextPage } = await page(session, 'first');
    await session.write({ enter: true, until: onScreen('gone') });
    await failsWith(page(other, nextPage), 'invalid_request', 'has expired');
    while (nextPage) {
      const next = await page(session, nextPage);
      [json, nextPage] = [json + next.part, next.nextPage];
    }
    expectPicture({ cells: JSON.parse(json) }, size);
  });
});

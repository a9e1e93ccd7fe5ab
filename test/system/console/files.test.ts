// Tests the console's Files and Changes tabs, and the service calls that they follow the disk with.
import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { crc32, deflateSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { agentsSetting, permission, script } from '../../support/agents.js';
import { button, gone, moveAway, sees, sharedConsole, tab, WIDTHS } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { failsWith } from '../../support/sessions.js';
import { newRepository, newWorktree, sha256, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(), LIMITS_BLOB: '1MiB' } });
const gateway = sharedGateway(stack);

const LINES = Array.from(
  { length: 9000 },
  (_, at) => `export const value${at} = compute(${at});\n`,
);
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="90" height="60" onload="top.planted=1"><script>top.planted=1</script><rect width="90" height="60" fill="#00f"/></svg>`;

/** A square of one colour. */
function png(color) {
  const chunk = (type, data) => {
    const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    bytes.writeUInt32BE(data.length);
    bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
    return bytes;
  };
  const row = [0, ...Array(120).fill(color).flat()];
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.of(0, 0, 0, 120, 0, 0, 0, 120, 8, 2, 0, 0, 0)),
    chunk('IDAT', deflateSync(Buffer.from(Array(120).fill(row).flat()))),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

const itemOf = (page, id) => page.locator(`[role=treeitem][data-id="${id}"]`);
const bodyOf = (page) => page.locator('.file-body');
const colorsIn = (page) =>
  bodyOf(page)
    .locator('canvas:visible')
    .evaluateAll((all) =>
      all.map((each) => [...each.getContext('2d').getImageData(5, 5, 1, 1).data.slice(0, 3)]),
    );

/** A narrow pane shows either the tree or a file. */
async function showTree(page) {
  await page.locator('.explorer').waitFor();
  await moveAway(page);
  if (await button(page, 'Back to the list').isVisible())
    await button(page, 'Back to the list').click();
}

async function openItem(page, id) {
  await showTree(page);
  await itemOf(page, id).click();
  await moveAway(page);
}

async function downloaded(page, name) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  return readFileSync(await download.path());
}

/** Hard links are much cheaper to make than files. */
function fillDirectory(directory, count) {
  writeFiles(directory, { f0: 'one\n' });
  for (let at = 1; at < count; at++) linkSync(`${directory}/f0`, `${directory}/f${at}`);
}

describeWith(['chromium'], 'Files and Changes', () => {
  const open = sharedConsole(stack, gateway);

  // On a loaded machine the console polls less often, and these tests wait for many polls.
  describe.each(Object.entries(WIDTHS))(
    'at the width of a %s',
    { timeout: 180_000 },
    (_, width) => {
      it('show, download and upload files, and follow the disk', async () => {
        const binary = randomBytes(600_000).fill(0, 0, 4);
        const source = LINES.slice(0, 1100).join('');
        const workspace = await newRepository(stack, {
          'src/big.js': source,
          'data.bin': binary,
          'dos.txt': `one\r\n${'x'.repeat(9000)}`,
          'logo.png': png([255, 0, 0]),
          'logo.svg': SVG,
        });
        const { path } = workspace;
        symlinkSync('src', `${path}/to-src`);
        symlinkSync('..', `${path}/to-outside`);
        const page = await open({ session: await workspace.agent(), ...width });
        await tab(page, 'Files');
        const tree = page.getByRole('tree');
        for (const key of ['Home', 'ArrowRight']) await tree.press(key);
        await itemOf(page, 'src/big.js').waitFor();
        for (const key of ['ArrowRight', 'Enter']) await tree.press(key);
        await sees(bodyOf(page).locator('.hljs-keyword'), 'export');

        // A change above the view leaves the same line in view, and the same text selected.
        await bodyOf(page).evaluate((body) => (body.scrollTop = 3000));
        const row = page.locator('.code-row', { hasText: 'value160 ' });
        await row.locator('.hljs-number').waitFor();
        await row.selectText();
        const { y } = await row.boundingBox();
        writeFiles(path, { 'src/big.js': `// one\n// two\n${source}`, 'src/new.txt': 'new' });
        await expect.poll(() => row.getAttribute('data-new')).toBe('163');
        expect((await row.boundingBox()).y).toBeCloseTo(y, -1);
        expect(await page.evaluate('String(getSelection())')).toContain('value160 ');
        await page.reload();
        await sees(page.locator('.file-head'), '1,102 lines');
        rmSync(`${path}/src/big.js`);
        await sees(page, 'It was deleted or moved');
        await showTree(page);
        await itemOf(page, 'src/new.txt').waitFor();
        await gone(itemOf(page, 'src/big.js'));

        await openItem(page, 'dos.txt');
        for (const text of ['CRLF', 'No final newline', '4,000 characters left'])
          await sees(page, text);
        await openItem(page, 'logo.png');
        await expect.poll(() => colorsIn(page)).toEqual([[255, 0, 0]]);
        await openItem(page, 'logo.svg');
        await expect.poll(() => colorsIn(page)).toEqual([[0, 0, 255]]);
        expect(await page.evaluate('globalThis.planted')).toBeUndefined();
        await openItem(page, 'to-outside');
        await sees(page, "leads outside the session's directory");
        await openItem(page, 'to-src');
        await openItem(page, 'to-src/new.txt');
        await sees(page, 'Links to src/new.txt');
        await openItem(page, 'data.bin');
        await sees(page, 'A binary file');
        expect(sha256(await downloaded(page, 'Download'))).toBe(sha256(binary));
        truncateSync(`${path}/data.bin`, 257 << 20);
        await moveAway(page);
        await button(page, 'Download').click();
        await sees(page.locator('.file-content'), 'downloads files of up to 256 MiB');

        await showTree(page);
        await page
          .locator('input[type=file]')
          .setInputFiles(
            Object.entries({ 'dos.txt': 1, huge: 1_100_000, src: 1, 'fine.txt': 1 }).map(
              ([name, size]) => ({ name, mimeType: 'text/plain', buffer: Buffer.alloc(size) }),
            ),
          );
        await sees(page, 'Uploaded 1 of 4 files');
        expect(await page.locator('.upload-report p').allTextContents()).toEqual([
          'dos.txt was not uploaded. A file with that name already exists, and was left as it is.',
          'huge was not uploaded. It is larger than 1 MiB, the most that can be uploaded.',
          'src was not uploaded. A directory with that name already exists.',
        ]);
        await itemOf(page, 'fine.txt').waitFor();

        // Only the browser's own protocol can drop a real directory.
        const from = stack.scratch.path(`drop-${width.viewport.width}`);
        writeFiles(from, { 'album/photo': '', 'dropped.txt': 'Dropped' });
        const box = await itemOf(page, 'src/').boundingBox();
        const data = {
          items: [],
          files: [`${from}/album`, `${from}/dropped.txt`],
          dragOperationsMask: 1,
        };
        const browser = await page.context().newCDPSession(page);
        for (const type of ['dragEnter', 'dragOver', 'drop'])
          await browser.send('Input.dispatchDragEvent', {
            type,
            x: box.x + 50,
            y: box.y + 10,
            data,
          });
        await sees(page, 'Uploaded 1 of 2 files');
        await sees(page, 'album was not uploaded. It is a directory');
        expect(existsSync(`${path}/src/dropped.txt`)).toBe(true);

        await page.getByRole('searchbox', { name: 'Find a file' }).fill('DROP');
        await expect
          .poll(() => page.getByRole('treeitem').allTextContents())
          .toEqual(['dropped.txtsrc']);
      });

      it('show one changed line of a large file, changed images and relative paths', async () => {
        const files = {
          'src/big.js': LINES.join(''),
          'logo.png': png([255, 0, 0]),
          'old.txt': 'old\n',
        };
        const agent = await (await newRepository(stack, files)).agent({ worktree: {} });
        const { cwd } = agent.facts;
        const changed = LINES.with(4500, 'let changed;\n').join('');
        const input = { path: `${cwd}/src/big.js`, content: changed };
        const locations = [{ path: `${cwd}-old/a` }];
        const say = '```js\nreturn 1;\n```';
        await agent.prompt(
          script({ say }, permission({ kind: 'edit', rawInput: input, locations })),
        );
        const page = await open({ session: agent, ...width });
        const linesIn = (within) => within.locator('.added, .removed').allTextContents();
        const oneLine = [`-${LINES[4500]}`, '+let changed;\n'];
        const card = page.locator('.approval');
        await sees(card.locator('.hljs-keyword'), 'let');
        expect(await linesIn(card)).toEqual(oneLine);
        expect(await card.locator('dd').allTextContents()).toEqual([`${cwd}-old/a`, 'src/big.js']);
        await page.locator('.tool .fold-line', { hasText: `${cwd}-old/a, src/big.js` }).click();
        await expect.poll(() => linesIn(page.locator('.tool'))).toEqual(oneLine);
        await page.locator('.markdown pre').scrollIntoViewIfNeeded();
        await sees(page.locator('.markdown .hljs-keyword'), 'return');

        await tab(page, 'Changes');
        await sees(page, 'No changes yet');
        writeFiles(cwd, { 'src/big.js': changed, 'logo.png': png([0, 0, 255]) });
        rmSync(`${cwd}/old.txt`);
        await sees(page, '3 files since');
        await page
          .getByRole('treeitem', { name: /^modified big\.js uncommitted \+1\s?−1$/ })
          .click();
        await expect.poll(() => linesIn(bodyOf(page))).toEqual(oneLine);
        await bodyOf(page).locator('.removed[data-old="4501"] + .added[data-new="4501"]').waitFor();
        writeFiles(cwd, { 'src/big.js': changed.replace('changed', 'again') });
        await sees(bodyOf(page), 'let again');
        await page.reload();
        await sees(bodyOf(page), 'let again');
        await button(page, 'Previous file').press('Enter');
        await sees(bodyOf(page), '-old');
        await button(page, 'Next file').press('Enter');
        await sees(bodyOf(page), 'let again');
        await button(page, 'Next file').click();
        await expect
          .poll(() => colorsIn(page))
          .toEqual([
            [255, 0, 0],
            [0, 0, 255],
          ]);
        await page.keyboard.press('Enter');
        await sees(bodyOf(page), '-old');
        expect(String(await downloaded(page, 'Download the deleted file'))).toBe('old\n');
      });
    },
  );

  it('show a viewer huge trees but no hidden file, and fetch nothing unchanged or unseen', async () => {
    const agent = await (await newRepository(stack)).agent({ worktree: {} });
    const { cwd } = agent.facts;
    fillDirectory(`${cwd}/many`, 1001);
    writeFiles(cwd, { '.env': 'secret' });
    const frames = [];
    const before = (page) =>
      page.on('websocket', (socket) => {
        for (const event of ['framesent', 'framereceived'])
          socket.on(event, ({ payload }) => frames.push(String(payload)));
      });
    const page = await open({ session: agent, login: { role: 'viewer' }, before });
    await tab(page, 'Changes');
    await sees(page, '1,001 files since');
    await page.getByRole('tree').press('End');
    await itemOf(page, 'many/f1000').waitFor();

    await tab(page, 'Files');
    await itemOf(page, 'notes.txt').click();
    await sees(bodyOf(page), 'two');
    expect(await itemOf(page, '.env').count()).toBe(0);
    expect(await button(page, /^Upload/).count()).toBe(0);
    fillDirectory(`${cwd}/more`, 5100);
    await itemOf(page, 'more/').click();
    await itemOf(page, 'more/f0').waitFor();
    await page.getByRole('tree').press('End');
    await itemOf(page, 'more/f5099').waitFor();
    expect(await page.getByRole('treeitem').count()).toBeLessThan(60);

    const count = (text) => frames.filter((frame) => frame.includes(text)).length;
    frames.length = 0;
    await expect.poll(() => count('unchanged')).toBeGreaterThanOrEqual(3);
    expect([count('more/f1'), count('knownRevision') > 0]).toEqual([0, true]);

    // The page's other requests go on while it is hidden, and serve as a clock.
    const setHidden = (value) =>
      page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'))`);
    await setHidden(true);
    const afterReplies = async (wanted) => {
      frames.length = 0;
      await expect.poll(() => count('lastSeq')).toBeGreaterThanOrEqual(wanted);
    };
    await afterReplies(1);
    writeFiles(cwd, { 'more/zebra': '' });
    await afterReplies(3);
    expect(count('knownRevision')).toBe(0);
    await setHidden(false);
    await itemOf(page, 'more/zebra').waitFor();
  });
});

it("returns either side only of a changed file that the caller's diff shows", async () => {
  const repository = await newRepository(stack, { '.env': 'old', same: 'same' });
  const { path, call } = await newWorktree(repository);
  writeFiles(path, { '.env': 'new', added: '' });
  symlinkSync('same', `${path}/link`);
  const read = (file, side, more) => call('diff', { path: file, side, format: 'raw', ...more });
  expect(Buffer.from((await read('.env', 'old')).data).toString()).toBe('old');
  for (const side of ['old', 'new'])
    await failsWith(read('.env', side, { restricted: true }), 'not_found');
  await failsWith(read('same', 'new'), 'not_found');
  await failsWith(read('added', 'old'), 'not_found');
  await failsWith(read('link', 'new'), 'invalid_request');
});

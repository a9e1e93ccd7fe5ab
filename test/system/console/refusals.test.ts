// Tests how the console refuses: plain words beside the field, toasts, and starts that no node accepts.
import { mkdirSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { wordingOf } from '../../../src/console/state/error-wording.js';
import { METHODS } from '../../../src/protocol/methods.js';
import { agentsSetting, asked, newAgent, script, shell } from '../../support/agents.js';
import {
  button,
  gone,
  moveAway,
  sees,
  sharedConsole,
  shows,
  takeOver,
  WIDTHS,
} from '../../support/console.js';
import { Fleet } from '../../support/fleet.js';
import { Gateway, makeToken } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { EXIT } from '../../support/sessions.js';
import { newWorkspace } from '../../support/workspaces.js';

const [fleet, gateway] = [new Fleet(), new Gateway()];
/** Only the node b has the agent and the workspace. */
let shop;
beforeAll(async () => {
  const settings = { FLEET_UNREACHABLE_AFTER: '8s', LIMITS_BLOB: '1MiB', LIMITS_PROMPT: '64KiB' };
  await fleet.start({ a: {}, b: { AGENTS: agentsSetting() } }, { settings });
  await gateway.start(fleet.nodes.a);
  await fleet.until('b', 'up');
  const files = { 'notes.txt': 'Hello', 'logo.bin': Buffer.from([255, 254, 0]), 'src/a': '' };
  shop = await newWorkspace(fleet, files, { displayName: 'shop', node: 'b' });
});
afterAll(async () => {
  await gateway.stop();
  await fleet.stop();
});

async function setDraining(node, draining) {
  await fleet.client.call(draining ? 'node.drain' : 'node.resume', { node });
  await fleet.until(node, draining ? 'draining' : 'up');
}

async function drain(node) {
  onTestFinished(() => setDraining(node, false));
  await setDraining(node, true);
}

const connectAs = async (params, options) =>
  fleet.connect({
    nats: undefined,
    owner: undefined,
    url: gateway.url,
    token: await makeToken(fleet, params),
    ...options,
  });

it('has plain words for the refusals that the console can get', async () => {
  const { workspaceId } = shop;
  const terminal = await fleet.sh('cat', { node: 'b' });
  const piped = await fleet.sh('cat', { pty: false });
  const exited = await fleet.sh('true', { until: EXIT });
  const held = await fleet.sh('cat');
  await held.call('terminal.lease', { action: 'acquire', caller: { kind: 'human', id: 'sam' } });
  const agent = await newAgent(fleet, { text: script(shell('make')) });
  await asked(agent);
  const [admin, viewer, guest] = await Promise.all([
    connectAs({ role: 'admin' }),
    connectAs({ role: 'viewer' }),
    connectAs({ role: 'viewer', sessionId: terminal.id }),
  ]);
  const on = ({ id }, params) => ({ sessionId: id, ...params });
  const x = (length) => 'x'.repeat(length);
  const id = (prefix) => `${prefix}_${'0'.repeat(32)}`;
  const image = { type: 'input_image', mime_type: 'image/png', data: new Uint8Array(1) };
  const upload = { workspaceId, overwrite: false, data: new Uint8Array(1) };
  const [start, create] = ['terminal.start', 'agent.create'];
  // prettier-ignore
  const cases = [
    [start, { title: x(1025) }, 'The title can have at most 1,024 characters.', 'title'],
    [start, { cwd: x(4097) }, 'The directory can have at most 4,096 characters.', 'directory'],
    [start, { cwd: '/no/such' }, '“/no/such” does not exist.', 'directory'],
    [start, { cwd: '/dev/null' }, '“/dev/null” is not a directory.', 'directory'],
    [start, { command: 'a\0b' }, "The command can't contain a null character.", 'command'],
    [start, { command: x(300_000) }, /^The command can be at most \d+ KiB\.$/, 'command'],
    [start, { node: 'z' }, 'no longer part of the fleet', 'node'],
    [start, { workspaceId: id('ws') }, 'workspace has been removed', 'workspace'],
    [start, { workspaceId, cwdRelative: '../up' }, 'must stay inside', 'directory'],
    [start, { workspaceId, cwdRelative: 'session.list' }, '“session.list” does not exist.', 'directory'],
    [start, { workspaceId, cwdRelative: 'notes.txt' }, 'is not a directory', 'directory'],
    [create, { agentId: 'scripted', node: 'a' }, 'not installed on the node', 'agent'],
    [create, { agentId: 'scripted', workspaceId, worktree: {} }, 'not in a git repository', 'workspace'],
    [create, { agentId: 'scripted', text: x(100_000) }, 'at most 64 KiB', 'text'],
    ['session.rename', on(terminal, { title: x(1025) }), 'at most 1,024 characters', 'title'],
    ['session.list', { titleQuery: x(1025) }, 'The search can have at most', 'search'],
    ['session.close', { sessionId: id('term') }, 'That session no longer exists.'],
    ['session.archive', on(terminal), 'the session is still running'],
    ['terminal.write', on(exited, { text: 'a' }), 'the session has ended'],
    ['terminal.write', on(terminal, { text: x(300_000) }), 'at most 256 KiB', 'text'],
    ['terminal.write', on(terminal, { text: `${x(5000)}\n` }), 'on one line', 'text'],
    ['terminal.write', on(held, { text: 'a' }), 'controlled by sam'],
    ['terminal.resize', on(terminal, { rows: 10, cols: 9999 }), "The terminal's width can be at most"],
    ['terminal.resize', on(piped, { rows: 10, cols: 10 }), 'runs on pipes'],
    ['terminal.screen', on(piped), 'runs on pipes'],
    ['terminal.screen', on(agent), "This session can't do that."],
    ['terminal.read', on(terminal, { cursor: 1e9 }), 'not available'],
    ['terminal.search', on(terminal, { pattern: '(', regex: true }), 'missing closing )', 'search'],
    ['terminal.search', on(terminal, { pattern: x(100_000) }), /^The search can .* at most/, 'search'],
    ['terminal.monitor', on(terminal, { action: 'pause', monitorId: 'm' }), 'That monitor no longer exists.'],
    ['agent.prompt', on(agent, { text: 'a' }), 'The agent is in a turn.'],
    ['agent.prompt', on(agent, { input: Array(33).fill(image) }), 'attachments can number at most 32'],
    ['agent.prompt', on(agent, { input: [{ ...image, name: x(257) }] }), "An attachment's name can have at most 256"],
    ['agent.respond', on(agent, { actionId: id('act'), optionId: 'deny' }), 'no longer waiting'],
    ['agent.queue', on(agent, { action: 'withdraw', messageId: id('msg'), expectedRevision: 0 }), 'no longer queued'],
    ['agent.setApproval', on(agent, { approvalMode: 'yolo', expectedRevision: 9 }), 'changed elsewhere'],
    ['task.cancel', on(agent, { taskId: id('term') }), 'That task no longer exists.'],
    ['workspace.upload', { ...upload, path: './notes.txt' }, /^“notes.txt” already exists\.$/, 'path'],
    ['workspace.upload', { ...upload, path: 'big', data: new Uint8Array(2 << 20) }, 'at most 1 MiB', 'text'],
    ['workspace.readFile', { workspaceId, path: 'gone' }, '“gone” does not exist.', 'directory'],
    ['worktree.diff', { workspaceId, worktreeId: id('wt') }, 'That worktree no longer exists.'],
    ['node.drain', { node: 'z' }, 'no longer part of the fleet', 'node'],
    ['session.close', on(terminal), 'has the viewer role', undefined, viewer],
    ['session.get', on(piped), 'only watch its own session', undefined, guest],
  ];
  for (const [method, params, words, field, client = admin] of cases) {
    const error = await client.call(method, params).then(
      () => new Error('It succeeded.'),
      (thrown) => thrown,
    );
    const [message, firstField] = wordingOf(error);
    expect.soft(message, error.message).toMatch(words);
    expect.soft(firstField, error.message).toBe(field);
    const ownWords = message.replace(/“.*”|[KM]iB/, '');
    expect.soft(ownWords).not.toMatch(/[a-z][A-Z_]|"|\b\w+\.\w|expected/);
    expect.soft(Object.keys(METHODS).filter((name) => ownWords.includes(name))).toEqual([]);
  }
  await Promise.all([terminal, piped, held, agent].map((each) => each.close()));
});

it('tells a program why draining nodes refuse a start', async () => {
  const client = await connectAs(
    { role: 'admin' },
    { retryIf: ({ details }) => details?.cause !== 'draining' },
  );
  const refusalOf = (method, params) => client.call(method, params).catch((error) => error);
  await drain('b');
  const attempts = fleet.raw.subscribe('holdfast.cmd.*.*.agent.create');
  await fleet.raw.flush();
  expect(await refusalOf('agent.create', { agentId: 'scripted' })).toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining(
      'b is draining, and no other node can run the agent "scripted"',
    ),
    details: { cause: 'draining', nodes: ['b'] },
  });
  await fleet.raw.flush();
  // The gateway resends an attempt that missed its deadline, but retrying would send about twenty.
  expect(attempts.getReceived()).toBeLessThan(10);
  attempts.unsubscribe();
  const { workspaceId } = shop;
  expect((await refusalOf('terminal.start', { workspaceId })).message).toMatch(
    /b is draining, and a workspace's/,
  );
  await drain('a');
  const impatient = await fleet.connect({ retryForMs: 0 });
  await expect(impatient.start({})).rejects.toMatchObject({
    message: expect.stringContaining('The nodes a, b are draining'),
    details: { cause: 'draining', nodes: ['a', 'b'] },
  });
});

const control = (page, name) => page.locator(`dialog [name=${name}]`);

async function start(page) {
  await moveAway(page);
  await button(page.getByRole('dialog'), 'Start').click();
}

/** Checks that the field is marked, focused and described by a message that is in view below it. */
async function refusedAt(page, name, words) {
  const field = page.locator(`dialog [name=${name}][aria-invalid=true]:focus`);
  const message = page
    .locator('.field', { has: page.locator(`[name=${name}]`) })
    .getByRole('alert');
  await sees(message, words);
  expect(await field.getAttribute('aria-describedby')).toBe(await message.getAttribute('id'));
  const [box, foot] = [
    await message.boundingBox(),
    await page.locator('.dialog-foot').boundingBox(),
  ];
  expect(box.y + box.height).toBeLessThanOrEqual(foot.y + 1);
}

const noRefusal = (page) => gone(page.locator('dialog :is([role=alert], [aria-invalid])').first());

/** A headless browser refuses them, and the console says so in a toast. */
async function askForNotifications(page) {
  await moveAway(page);
  if (page.viewportSize().width === WIDTHS.desk.viewport.width)
    return button(page, 'Notifications').click();
  await button(page, 'Account and theme').click();
  await moveAway(page);
  await page.getByRole('menuitem', { name: 'Turn notifications on' }).click();
}

/** Checks that a toast covers no control and resizes no terminal, and that the next action removes it. */
async function checkToasts(page) {
  const toast = page.locator('.toast');
  const provoke = async () => {
    await askForNotifications(page);
    // A toast stays while it has the focus.
    await button(toast, 'Dismiss this message').focus();
  };
  const covered = () =>
    page.locator(':is(button, a, input, select):not(.toast *)').evaluateAll((controls) =>
      controls.flatMap((each) => {
        const strip = each.ownerDocument.querySelector('.toast-strip').getBoundingClientRect();
        const main = each.closest('main')?.getBoundingClientRect().bottom ?? Infinity;
        const { top, bottom, left, right } = each.getBoundingClientRect();
        const overlaps =
          Math.min(bottom, main) > strip.top + 1 &&
          top < strip.bottom &&
          right > strip.left &&
          left < strip.right;
        return overlaps ? [each.outerHTML] : [];
      }),
    );
  await provoke();
  await expect.poll(covered).toEqual([]);
  const [main, box] = [await page.locator('main').boundingBox(), await toast.boundingBox()];
  expect(main.y + main.height).toBeLessThanOrEqual(box.y);
  await takeOver(page);
  await gone(toast);

  const { height } = await page.locator('main').boundingBox();
  await provoke();
  await expect.poll(covered).toEqual([]);
  expect((await page.locator('main').boundingBox()).height).toBe(height);
}

/** Starts a terminal after two refusals, and ends on its page. */
async function checkFieldRefusals(page) {
  const viewport = page.viewportSize();
  const cwd = fleet.scratch.path(`beside-${viewport.width}`);
  mkdirSync(cwd);
  writeFileSync(`${cwd}/marker`, '');
  await button(page, 'New terminal').click();
  await control(page, 'command').fill('ls; cat');
  await control(page, 'title').fill('x'.repeat(2000));
  await control(page, 'directory').fill('/no/such');
  await control(page, 'node').selectOption('b');
  await start(page);
  await refusedAt(page, 'title', 'The title can have at most 1,024 characters.');
  await control(page, 'command').fill('ls; cat -');
  await control(page, 'title').fill('Listing');
  await noRefusal(page);
  // The on-screen keyboard takes half of the height.
  await page.setViewportSize({ ...viewport, height: 380 });
  await start(page);
  await refusedAt(page, 'directory', '“/no/such” does not exist.');
  await page.setViewportSize(viewport);
  await control(page, 'directory').fill(cwd);
  await noRefusal(page);
  await start(page);
  await shows(page, 'marker');

  await expect
    .poll(async () => {
      if (await page.getByRole('dialog').isVisible()) await page.keyboard.press('Escape');
      await gone(page.getByRole('dialog'));
      await page.keyboard.press('t');
      return control(page, 'directory').inputValue();
    })
    .toBe(cwd);
  expect(await control(page, 'node').inputValue()).toBe('b');
  await button(page, 'Cancel').click();
}

/** `gate.beforeStart` runs while the page's request to start a terminal is held. */
async function checkDrains(page, gate) {
  onTestFinished(() => Promise.all(['a', 'b'].map((node) => setDraining(node, false))));
  const count = async () => (await fleet.client.call('session.list', {})).sessions.length;
  const sessions = await count();
  await button(page, 'New terminal').click();
  await control(page, 'node').selectOption('b');
  // The drain begins after the page has checked the node.
  gate.beforeStart = () => setDraining('b', true);
  await start(page);
  await refusedAt(page, 'node', 'The node b is draining');
  await page.locator('dialog', { hasText: 'b (draining)' }).waitFor();
  await start(page);
  await refusedAt(page, 'node', 'The node b is draining. Choose another node');
  await button(page, 'Cancel').click();

  await moveAway(page);
  await button(page, 'New agent').click();
  await control(page, 'text').fill('Good morning');
  await start(page);
  await refusedAt(
    page,
    'agent',
    'No node that has scripted is accepting new sessions: b is draining.',
  );
  await setDraining('a', true);
  await start(page);
  await refusedAt(page, 'node', 'No node is accepting new sessions: a and b are draining.');
  await control(page, 'workspace').selectOption(shop.workspaceId);
  await noRefusal(page);
  await start(page);
  await refusedAt(page, 'workspace', 'This workspace is on the node b, which is draining.');
  expect(await count()).toBe(sessions);
  await page.locator('dialog', { hasText: 'shop (b is draining)' }).waitFor();
  await setDraining('b', false);
  await noRefusal(page);
  await start(page);
  await sees(page.locator('.markdown'), 'Good morning');
}

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(fleet, gateway);

  it.each(Object.entries(WIDTHS))(
    'refuses beside the field, or in a toast that covers nothing, and keeps what was typed: %s',
    async (_, width) => {
      const gate = {};
      const page = await open({
        ...width,
        before: (each) =>
          each.routeWebSocket(/./, (socket) => {
            const server = socket.connectToServer();
            socket.onMessage(async (frame) => {
              if (frame.includes('terminal.start')) await gate.beforeStart?.();
              server.send(frame);
            });
          }),
      });
      await checkFieldRefusals(page);
      await checkToasts(page);
      await button(page, 'Give back').click();
      await gone(page.locator('.toast'));
      await page.goto(`${gateway.url}/#/`);
      await checkDrains(page, gate);
    },
    180_000,
  );

  it('keeps choices whose node is lost, and refuses them', async () => {
    const page = await open(WIDTHS.phone);
    await askForNotifications(page);
    await page.locator('.toast').waitFor();
    await button(page, 'New agent').click();
    await control(page, 'text').fill('Still here');
    await control(page, 'agent').waitFor();
    await control(page, 'workspace').selectOption(shop.workspaceId);
    await control(page, 'workspace').selectOption('');
    await control(page, 'node').selectOption('b');
    await fleet.killMachine('b');
    await page.locator('dialog', { hasText: 'b (unreachable)' }).waitFor({ timeout: 60_000 });
    await fleet.until('b', 'unreachable');
    // Meanwhile, the toast has gone by itself.
    await gone(page.locator('.toast'));
    await start(page);
    await refusedAt(page, 'node', 'The node b is unreachable.');
    await eventually('b to be forgotten', () =>
      fleet.client.call('node.forget', { node: 'b' }).catch(() => {}),
    );
    await page
      .locator('dialog', { hasText: /scripted \(unavailable\).*b \(forgotten\)/s })
      .waitFor();
    await start(page);
    await refusedAt(page, 'node', 'The node b is no longer part of the fleet.');
    await control(page, 'workspace').selectOption(shop.workspaceId);
    await start(page);
    await refusedAt(page, 'workspace', 'which is no longer part of the fleet');
    expect(await control(page, 'text').inputValue()).toBe('Still here');
  });
});

// A demo project with real terminals and scripted agents, and a tour of every view of it in the web
// console. Used for screenshots and accessibility tests.
import { mkdirSync } from 'node:fs';
import { own, script, SCRIPTED, shell } from './scripted.js';
import { commitAll, git, writeFiles } from './workspaces.js';

const DEFINITION = { command: process.execPath, args: [SCRIPTED] };
export const CODER = { coder: DEFINITION, helper: DEFINITION };

/** The demo runs more agents than a small machine allows by default. */
export const SCENE_SETTINGS = { LIMITS_AGENT_PROCESSES: '16' };

export const LOOKS = {
  dark: { colorScheme: 'dark', viewport: { width: 1440, height: 900 } },
  light: { colorScheme: 'light', viewport: { width: 1440, height: 900 } },
  phone: {
    colorScheme: 'light',
    viewport: { width: 390, height: 800 },
    hasTouch: true,
    isMobile: true,
  },
};

const BEFORE = `export async function charge(order) {
  const response = await gateway.post('/charges', order);
  return response.body;
}
`;

const AFTER = `export async function charge(order) {
  const headers = { 'Idempotency-Key': order.id };
  const response = await retry(() => gateway.post('/charges', order, headers));
  return response.body;
}
`;

const tool = (name, kind, input, output) => ({
  tool: name,
  title: name,
  kind,
  unasked: true,
  input,
  output,
});
const todos = (list) => ({
  update: {
    sessionUpdate: 'plan',
    entries: Object.entries(list).map(([content, status]) => ({ content, status })),
  },
});

/** A PNG of 160 by 48 pixels. */
export const CHART =
  'iVBORw0KGgoAAAANSUhEUgAAAKAAAAAwAQMAAACsZ+MtAAAABlBMVEX///8Pdm6N8QZsAAAAMElEQVR42mNgoAD8/z9ggvz/PwyY4P//AyYI5g+QIJQ/EIIIPv0Fkfl0FkTjU0MQAKSKjoDk7txdAAAAAElFTkSuQmCC';

const QUESTIONS = {
  message: 'Two things about the export are not in the ticket.',
  requestedSchema: {
    properties: {
      format: {
        type: 'string',
        title: 'Format',
        description: 'Which format should it have?',
        oneOf: [
          { const: 'csv', title: 'CSV', description: 'Opens in a spreadsheet' },
          { const: 'json', title: 'JSON', description: 'Keeps the nested items' },
        ],
      },
      days: { type: 'integer', title: 'How many days should it cover?' },
    },
    required: ['format'],
  },
};

const PLAN =
  '## Cache the prices\n\n1. Keep each price for **60 s** in `prices.js`.\n2. Drop it when its product changes.';

const SCRIPTS = {
  'A timeout can charge a customer twice. Find out why, and fix it.': [
    { think: 'The client retries after a timeout, so the first request may have gone through.' },
    tool('read_file', 'read', { path: 'src/charge.js' }, BEFORE),
    {
      say: 'A retry sends a **new** charge, since nothing ties it to the first. Two changes fix that:\n\n1. Send the order id as `Idempotency-Key`.\n2. Retry inside `charge`, so that every attempt has the same key.',
    },
    tool('edit', 'edit', { path: 'src/charge.js', content: AFTER }, 'Wrote 5 lines.'),
    todos({ 'Send an idempotency key': 'completed', 'Run the tests': 'in_progress' }),
    { usage: 380 },
    shell('npm test -- src/charge.test.js', { title: 'Run the tests of charges' }),
  ],
  'Why is the cart slow?': [
    { update: { sessionUpdate: 'notice', severity: 'warning', title: 'The usage limit is near.' } },
    {
      update: {
        ...{ sessionUpdate: 'tool_call', toolCallId: 'bench', name: 'shell', kind: 'execute' },
        ...{ status: 'failed', rawInput: { command: 'npm run bench' }, rawOutput: { exitCode: 1 } },
        content: [
          { type: 'text', text: 'cart: 412 ms, over its budget of 100 ms' },
          { type: 'image', mimeType: 'image/png', data: CHART },
          { type: 'resource', resource: { uri: 'file:///tmp/profile.txt', text: 'price 96%' } },
          { type: 'resource_link', name: 'Report', uri: 'https://example.com/bench/41' },
        ].map((content) => ({ type: 'content', content })),
      },
    },
    { say: 'Each item asks for its price again, so the' },
    { tokens: { inputTokens: 18_400, outputTokens: 512 } },
    {
      update: {
        sessionUpdate: 'usage_update',
        used: 190,
        size: 1000,
        cost: { amount: 0.0629, currency: 'USD' },
      },
    },
    { stop: 'max_tokens' },
  ],
  'Plan a fix.': [
    { tool: 'exit_plan', title: 'exit_plan', kind: 'switch_mode', input: { plan: PLAN } },
  ],
  'Add an export of orders.': [{ ask: { method: 'elicitation/create', params: QUESTIONS } }],
  'Move the search page to the new API.': [
    own('start', { session: 'dev-server', command: 'sleep 3000' }),
    own('agent_start', { session: 'review', agent: 'coder', prompt: 'Review the search page.' }),
    { gate: 'never' },
  ],
};

const PROMPT = String.raw`\[\e[36m\]shop\[\e[0m\] $ `;

const BUILD = String.raw`for part in cart checkout search; do printf '\e[32m✓\e[0m src/%s.test.js \e[2m(12 tests)\e[0m\n' $part; sleep 0.2; done`;

const SUITE = String.raw`for part in cart checkout orders prices refunds search; do
  printf '\e[1m%s\e[0m\n' "src/$part.test.js"
  for name in 'loads' 'saves a change' 'rejects bad input' 'survives a retry' 'pages its results'; do
    case "$part $name" in
      checkout\ survives* | refunds\ survives*)
        printf '  \e[31m✗\e[0m %s\n' "$name"; sleep 0.05
        printf 'AssertionError: expected 1 charge, found 2\n    at src/%s.test.js:48\n' $part >&2; sleep 0.05 ;;
      *) printf '  \e[32m✓\e[0m %s \e[2m(%d ms)\e[0m\n' "$name" ${'$'}{#name} ;;
    esac
  done
done
printf '\e[31m2 failed\e[0m, \e[32m28 passed\e[0m\n'; exit 1`;

const ROUNDINGS = [
  { 'src/charge.js': BEFORE.replace('order);', '{ ...order, total: Math.round(order.total) });') },
  {
    'src/charge.js': `import { inCents } from './money.js';\n\n${BEFORE.replace('order);', 'inCents(order));')}`,
    'src/money.js':
      'export function inCents(order) {\n  return { ...order, total: Math.round(order.total) };\n}\n',
  },
];

/** Two agents that got the same task, with a comment on one's work. */
async function stageComparison(client, workspaceId) {
  const rivals = await client.compare({
    ...{ agentIds: ['coder', 'helper'], name: 'cents', title: 'Round totals to whole cents' },
    ...{ workspaceId, text: script({ tokens: { inputTokens: 9200, outputTokens: 310 } }) },
  });
  for (const [at, rival] of rivals.entries()) {
    await rival.wait();
    writeFiles(rival.facts.cwd, ROUNDINGS[at]);
  }
  const add = [{ path: 'src/money.js', line: 2, text: 'Refunds need this too.' }];
  await client.worktree(rivals[1].facts).call('worktree.comment', { add });
  return rivals[0].facts.labels.compare;
}

export async function stage({ client, scratch }) {
  const path = scratch.path('shop');
  mkdirSync(path);
  git(path, 'init', '-qb', 'main');
  commitAll(path, {
    '.gitignore': 'received\nran\nhistory-*\n',
    'src/charge.js': BEFORE,
    'README.md': '# Shop\n',
    check: BUILD,
  });
  const { workspaceId } = (await client.call('workspace.create', { displayName: 'shop', path }))
    .workspace;
  const run = (title, command, more) =>
    client.start({ title, command, workspaceId, profile: 'clean', ...more });
  const agent = (name, title, text, more) =>
    client.createAgent({
      agentId: 'coder',
      name,
      title,
      text,
      workspaceId,
      worktree: {},
      env: { SCRIPTS: JSON.stringify(SCRIPTS) },
      ...more,
    });
  writeFiles(scratch.user, {
    'bin/lint': `#!/bin/sh\necho 'src/cart.js:41  "total" is never read'; echo '1 problem'; exit 1`,
    'bin/suite': SUITE,
    'bin/migrate': `#!/bin/sh\necho '3 migrations are pending on staging.'; printf 'Apply them? [y/N] '; read answer`,
    'bin/deploy': `#!/bin/sh\necho 'Signing release 2.4.0'; stty -echo; printf 'Key passphrase: '; read key`,
  });
  const program = (title, name) => run(title, `sh ~/bin/${name}`);
  await run('Unit tests', 'bash check');
  await program('Lint', 'lint');
  const suite = await run('Integration tests', 'bash ~/bin/suite', { pty: false });
  await (await agent('notes', 'Write the release notes', 'Done.')).wait();
  const comparisonId = await stageComparison(client, workspaceId);
  const [fixing, slow, planning, exporting, moving] = Object.keys(SCRIPTS);
  const planner = await agent('cart', 'Speed up the cart', slow);
  await planner.wait();
  const asker = await agent('export', 'Export the orders', exporting);
  await asker.wait();
  await program('Migrate staging', 'migrate');
  await program('Release 2.4.0', 'deploy');
  const parent = await agent('search', 'Move search to the new API', moving, {
    approvalMode: 'yolo',
  });
  const fixer = await agent('charges', 'Fix double charges', fixing);
  await fixer.wait();
  await planner.wait({ turnId: await planner.prompt(planning) });
  writeFiles(fixer.facts.cwd, {
    'src/charge.js': AFTER,
    'src/retry.js': 'export const retry = (work) => work().catch(work);\n',
  });
  await fixer.call('agent.queue', {
    action: 'submit',
    text: 'Then add a test for a timeout on the second attempt.',
  });
  const terminal = await run('Checkout tests', undefined, {
    rows: 30,
    cols: 100,
    env: { PS1: PROMPT },
  });
  for (const command of [
    'git --no-pager log --oneline --decorate',
    'bash check',
    'sh ~/bin/lint',
    'ls --color',
  ])
    await terminal.exec(command);
  await terminal.call('terminal.monitor', {
    action: 'add',
    definition: { condition: { kind: 'output_contains', pattern: 'FAIL' } },
  });
  await terminal.call('terminal.lease', {
    action: 'acquire',
    ttlMs: 600_000,
    caller: { kind: 'agent', id: 'ci' },
  });
  const spare = await run('Shell', undefined, { env: { PS1: PROMPT } });
  await spare.wait({ kind: 'prompt' });
  for (const command of ['git status --short --branch', 'ls --color', 'bash check'])
    await spare.write({ text: `${command}\n`, until: { kind: 'prompt' } });
  return { fixer, planner, asker, parent, terminal, suite, spare, comparisonId };
}

/** Returns a function per view. Call them in order; each resolves once its view has loaded. */
export function viewsOf(page, scene) {
  const { fixer, planner, asker, parent, terminal, suite, spare, comparisonId } = scene;
  const visit = (hash) => () => page.evaluate((to) => (globalThis.location.hash = to), hash);
  const press =
    (name, role = 'button') =>
    () =>
      page.getByRole(role, { name }).first().click();
  const key = (name) => () => page.keyboard.press(name);
  const sees = (text) => () => page.getByText(text).first().waitFor();
  const search = (text) => () => page.getByRole('searchbox').fill(text);
  const steps = {
    home: [sees('Apply them?'), sees('passphrase'), sees('$ npm test')],
    'new-agent': [press('New agent'), () => page.getByLabel('Model').waitFor()],
    refusal: [
      key('Escape'),
      press('New terminal'),
      () => page.getByLabel('Directory', { exact: true }).fill('/no/such'),
      key('Enter'),
      sees('does not exist'),
    ],
    menu: [key('Escape'), press('Actions for'), sees('Rename')],
    selection: [key('Escape'), search('test'), press('Select all', 'checkbox'), sees('selected')],
    'bulk-delete': [press('Delete'), () => page.getByRole('dialog').waitFor()],
    log: [
      key('Escape'),
      visit(`/sessions/${suite.id}`),
      press('Search', 'tab'),
      search('AssertionError'),
      key('Enter'),
      () => page.locator('.match').first().click(),
      () => page.locator('.log-line.current').waitFor(),
    ],
    control: [
      visit(`/sessions/${spare.id}`),
      press('Take over'),
      () => page.locator('.driving').waitFor(),
    ],
    terminal: [
      key('Control+\\'),
      () => page.getByRole('button', { name: 'Take over' }).waitFor(),
      visit(`/sessions/${terminal.id}`),
      press('Commands', 'tab'),
      sees('Exit 1'),
      sees('README.md'),
    ],
    monitors: [press('Monitors', 'tab'), sees('The output contains')],
    replay: [
      press('Search', 'tab'),
      search('test'),
      key('Enter'),
      sees('3 lines'),
      press('Replay'),
      sees('README.md'),
    ],
    share: [press('Share'), press('Make a link'), sees('Copy')],
    agent: [
      press('Revoke'),
      sees('revoked'),
      key('Escape'),
      visit(`/sessions/${fixer.id}`),
      sees('It asks'),
      sees('Queued'),
      sees('Thought'),
    ],
    draft: [
      () =>
        page.locator('.composer [type=file]').setInputFiles([
          { name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('Order 1042') },
          { name: 'core.bin', mimeType: 'application/octet-stream', buffer: Buffer.of(255) },
        ]),
      sees('Not attached'),
    ],
    changes: [
      press('Dismiss this message'),
      press('Remove notes.txt'),
      press('Changes', 'tab'),
      press('charge.js', 'treeitem'),
      sees('Idempotency-Key'),
    ],
    files: [
      press('Files', 'tab'),
      press('src', 'treeitem'),
      press('charge.js', 'treeitem'),
      sees('Idempotency-Key'),
    ],
    compare: [visit(`/compare/${comparisonId}`), sees('Math.round'), sees('Send 1 comment')],
    merge: [press('Merge'), sees('Squash')],
    plan: [
      key('Escape'),
      visit(`/sessions/${planner.id}`),
      sees('Cache the prices'),
      sees('profile.txt'),
    ],
    question: [
      visit(`/sessions/${asker.id}`),
      press('CSV', 'radio'),
      press('with a message'),
      press('Slash commands'),
      sees('/compact'),
    ],
    trust: [press('Trust this repository'), sees('without asking you')],
    tasks: [
      key('Escape'),
      visit(`/sessions/${parent.id}`),
      sees('Move search'),
      press('Tasks', 'tab'),
      sees('Completed'),
    ],
    split: [
      visit(`/sessions/${fixer.id}/beside/${spare.id}`),
      press('Conversation', 'tab'),
      sees('It asks'),
    ],
    palette: [press('Jump to'), sees('This session')],
    sidebar: [
      key('Escape'),
      visit(`/sessions/${asker.id}`),
      // It is docked already at a desk.
      async () => page.viewportSize().width < 1060 && (await press('Sidebar')()),
      () => page.getByRole('link', { name: 'Migrate staging' }).waitFor(),
    ],
    nodes: [key('Escape'), visit('/nodes'), sees('Version')],
    login: [press('Account'), press('Log out', 'menuitem'), sees('holdfast open')],
  };
  const inTurn = (some) => () =>
    some.reduce((before, step) => before.then(step), Promise.resolve());
  return Object.fromEntries(Object.entries(steps).map(([view, some]) => [view, inTurn(some)]));
}

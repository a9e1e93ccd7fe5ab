// Takes the README's picture: the real dashboard, with real sessions, replayed in a browser's terminal.
import { mkdirSync } from 'node:fs';
import { connect } from 'holdfast';
import { ROOT, Scratch } from '../test/support/scratch.js';
import { SCRIPTED, shell } from '../test/support/scripted.js';
import { UserWindow } from '../test/support/user-window.js';
import { writeFiles } from '../test/support/workspaces.js';

const SIZE = { rows: 26, cols: 100 };

const THEME = {
  ...{ background: '#14171c', foreground: '#d7dce3', red: '#f2777a', green: '#8fce8f' },
  ...{ yellow: '#f0c674', blue: '#7aa6f0', magenta: '#c9a0dc', cyan: '#6fcfcf' },
};

const PROGRAMS = {
  migrate: `echo '3 migrations are pending.'; printf 'Apply them? [y/N] '; read answer`,
  serve: `echo 'Listening on port 3000'; sleep 3000`,
  backup: `echo 'Copied 412 files.'`,
  check: String.raw`pass() { printf ' \033[32m✓\033[0m src/%s.test.js \033[2m(%s tests)\033[0m\n' "$@"; }
pass cart 12; pass orders 31; pass prices 8; pass search 17
printf ' \033[31m✗\033[0m src/checkout.test.js \033[2m(9 tests, 1 failed)\033[0m\n\n'
printf ' \033[1;41m FAIL \033[0m checkout > survives a retry\n'
printf ' \033[31mAssertionError: expected 1 charge, found 2\033[0m\n'
printf '     at \033[36msrc/checkout.test.js:48\033[0m\n\n'
printf ' Tests  \033[1;31m1 failed\033[0m, \033[1;32m76 passed\033[0m\n'; exit 1`,
};

const SCRIPTS = {
  'Fix the double charges.': [shell('git push origin fix')],
  'Move search to the new API.': [{ gate: 'never' }],
};

async function stage(client, { user }) {
  const scripts = Object.entries(PROGRAMS).map(([name, text]) => [`shop/${name}`, text]);
  writeFiles(user, Object.fromEntries(scripts));
  for (const name of ['notes', 'shop/api']) mkdirSync(`${user}/${name}`);
  const start = (name, command, cwd = 'shop') =>
    client.start({ name, command, cwd: `${user}/${cwd}`, profile: 'clean' });
  const agent = (name, text) =>
    client.createAgent({
      agentId: 'coder',
      name,
      text,
      cwd: `${user}/shop`,
      env: { SCRIPTS: JSON.stringify(SCRIPTS) },
    });
  const [fixing, moving] = Object.keys(SCRIPTS);
  await (await start('backup', 'sh backup')).wait({ kind: 'exit' });
  await (await start('notes', undefined, 'notes')).write('vim todo.md\r');
  await start('web', 'sh serve');
  await agent('search', moving);
  await start('shell', undefined, 'shop/api');
  await start('tests', 'sh check');
  await start('migrate', 'sh migrate');
  await agent('charges', fixing);
}

export async function takeDashboardPicture(browser, path) {
  const agents = JSON.stringify({ coder: { command: process.execPath, args: [SCRIPTED] } });
  const scratch = new Scratch({
    env: { HOLDFAST_NODE: 'laptop', HOLDFAST_OWNER: 'me', HOLDFAST_AGENTS: agents },
  });
  const window = new UserWindow(scratch, SIZE);
  let client;
  try {
    await window.run('holdfast', 'No sessions yet');
    client = await connect({
      home: scratch.home,
      owner: 'me',
      config: '/dev/null',
      startServices: false,
    });
    await stage(client, scratch);
    await window.shows('3 need you', 'vim todo.md', /search +working/);
    await window.press('gjj', '76 passed');
    const page = await browser.newPage({ deviceScaleFactor: 2 });
    await page.setContent(
      `<div id="window" style="display:inline-block;padding:16px;border-radius:10px;background:${THEME.background}"></div>`,
    );
    await page.addStyleTag({ path: `${ROOT}node_modules/@xterm/xterm/css/xterm.css` });
    await page.addScriptTag({ path: `${ROOT}node_modules/@xterm/xterm/lib/xterm.js` });
    const options = {
      ...SIZE,
      theme: THEME,
      fontFamily: 'DejaVu Sans Mono, monospace',
      fontSize: 14,
    };
    await page.evaluate(`new Promise((drawn) => {
      const terminal = new Terminal(${JSON.stringify(options)});
      terminal.open(document.querySelector('#window'));
      terminal.write(${JSON.stringify(window.raw)}, () => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    })`);
    await page.locator('#window').screenshot({ path, omitBackground: true });
    await page.close();
  } finally {
    await client?.close();
    await window.close();
    await scratch.remove();
  }
}

// Drives Debian's Firefox, headless, over WebDriver BiDi. Playwright's own BiDi client needs commands
// that Firefox ESR lacks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';

/** No background networking, updates, telemetry or spare processes. Names are not resolved at all. */
const PREFERENCES = {
  'network.dns.disabled': true,
  'network.proxy.type': 0,
  'network.trr.mode': 5,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'dom.push.connection.enabled': false,
  'toolkit.telemetry.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'telemetry.fog.test.localhost_port': -1,
  'app.normandy.enabled': false,
  'app.update.disabledForTesting': true,
  'browser.newtabpage.enabled': false,
  'browser.region.network.url': '',
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'browser.search.update': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'browser.startup.page': 0,
  'extensions.blocklist.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'dom.ipc.processPrelaunch.enabled': false,
  'fission.autostart': false,
};

/** WebDriver's codes for keys that are not characters. */
const KEYS = { Backspace: '\ue003', Enter: '\ue006', Shift: '\ue008', Control: '\ue009' };

/** Resolves with the address of its BiDi server. */
function launch(home) {
  const profile = mkdtempSync(join(home, 'firefox-'));
  const lines = Object.entries(PREFERENCES).map(
    (pair) => `user_pref(${pair.map((each) => JSON.stringify(each))});\n`,
  );
  writeFileSync(join(profile, 'user.js'), lines.join(''));
  // A release build ignores `services.settings.server` without the last of these.
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    MOZ_CRASHREPORTER_DISABLE: '1',
    MOZ_REMOTE_SETTINGS_DEVTOOLS: '1',
  };
  const args = ['--headless', '--no-remote', '--remote-debugging-port=0', '--profile', profile];
  const child = spawn('firefox-esr', args, {
    env,
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    await closed;
  });
  return new Promise((resolve, reject) => {
    let printed = '';
    child.stderr.on('data', (chunk) => {
      const [, address] = /BiDi listening on (\S+)\n/.exec((printed += chunk)) ?? [];
      if (address) resolve(address);
    });
    void closed.then(() => reject(new Error(`Firefox exited: ${printed}`)));
  });
}

/** Opens a page in a scratch profile under `home`. `errors` collects its uncaught exceptions. */
export async function openFirefox(home) {
  const socket = new WebSocket(`${await launch(home)}/session`);
  await once(socket, 'open');
  // Firefox is killed at the end of the test, which resets the connection.
  socket.on('error', () => {});
  const [replies, errors] = [[], []];
  socket.on('message', (data) => {
    const message = JSON.parse(data);
    if (message.type !== 'event') replies[message.id](message);
    else if (message.params.type === 'javascript') errors.push(message.params.text);
  });
  const call = async (method, params) => {
    const reply = await new Promise((resolve) =>
      socket.send(JSON.stringify({ id: replies.push(resolve) - 1, method, params })),
    );
    if (reply.type === 'error') throw new Error(`${method}: ${reply.message}`);
    return reply.result;
  };
  await call('session.new', { capabilities: {} });
  await call('session.subscribe', { events: ['log.entryAdded'] });
  // In the first tab, the focus stays in the address bar.
  const { context } = await call('browsingContext.create', { type: 'tab' });
  const perform = (type, actions) =>
    call('input.performActions', { context, actions: [{ type, id: type, actions }] });
  const keys = (type, names) => names.map((name) => ({ type, value: KEYS[name] ?? name }));
  const chord = (names) => [...keys('keyDown', names), ...keys('keyUp', names.toReversed())];
  return {
    errors,
    async goto(url) {
      await call('browsingContext.navigate', { context, url, wait: 'complete' });
      await call('browsingContext.activate', { context });
    },
    /** Calls a function in the page. Its arguments and its result must be JSON. */
    async evaluate(code, ...args) {
      const expression = `JSON.stringify((${code})(...${JSON.stringify(args)}) ?? null)`;
      const reply = await call('script.evaluate', {
        expression,
        target: { context },
        awaitPromise: false,
      });
      if (reply.type === 'exception') throw new Error(reply.exceptionDetails.text);
      return JSON.parse(reply.result.value);
    },
    type: (text) =>
      perform(
        'key',
        [...text].flatMap((key) => chord([key])),
      ),
    press: (...names) => perform('key', chord(names)),
    click({ x, y }, count = 1) {
      const click = ['pointerDown', 'pointerUp'].map((type) => ({ type, button: 0 }));
      const move = { type: 'pointerMove', x: Math.round(x), y: Math.round(y) };
      return perform('pointer', [move, ...Array(count).fill(click).flat()]);
    },
  };
}

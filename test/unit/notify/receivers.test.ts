import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Webhook } from 'standardwebhooks';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { runCommand } from '../../../src/notify/receivers/command.js';
import { sendNtfy } from '../../../src/notify/receivers/ntfy.js';
import { sendWebhook } from '../../../src/notify/receivers/webhook.js';
import { eventually, isRunning } from '../../support/processes.js';
import { Receiver, SECRET } from '../../support/receiver.js';

const options = { signal: new AbortController().signal, home: '/state' };
const messageWith = (data) => ({
  type: 'holdfast.failure',
  data: {
    id: 'msg_1',
    kind: 'failure',
    title: 'caf\u00e9: Exited 1',
    link: 'http://link',
    ...data,
  },
});

function ownReceiver() {
  const receiver = new Receiver();
  onTestFinished(() => receiver.stop());
  return receiver.start();
}

describe('a webhook', () => {
  const send = (receiver, more) =>
    sendWebhook(receiver.entry('hunter2'), messageWith(), { ...options, ...more });

  it('is verified by the standardwebhooks package, with its secret only', async () => {
    const receiver = await ownReceiver();
    expect(await send(receiver)).toBeUndefined();
    const [{ body, headers }] = receiver.requests;
    expect(new Webhook(SECRET).verify(body, headers)).toEqual(messageWith());
    expect(headers).toMatchObject({ 'webhook-id': 'msg_1', 'content-type': 'application/json' });
    expect(() => new Webhook(`whsec_${'A'.repeat(32)}`).verify(body, headers)).toThrow();
  });

  it.each([
    [400, 'invalid'],
    [413, 'invalid'],
    [401, 'refused'],
    [404, 'refused'],
    [500, 'refused'],
    [503, 'unavailable'],
  ])('that gets %i is %s', async (status, kind) => {
    const receiver = Object.assign(await ownReceiver(), { reply: () => status });
    expect(await send(receiver)).toMatchObject({
      kind,
      error: expect.stringContaining(`${status}`),
    });
  });

  it('passes on Retry-After', async () => {
    const receiver = await ownReceiver();
    receiver.reply = () => [429, { 'retry-after': '90' }];
    expect(await send(receiver)).toMatchObject({ kind: 'unavailable', retryAfterMs: 90_000 });
  });

  it('follows no redirect', async () => {
    const receiver = await ownReceiver();
    receiver.reply = () => [307, { location: `${receiver.url}/elsewhere` }];
    expect((await send(receiver)).error).toContain('redirects are not followed');
    expect(receiver.requests.map(({ path }) => path)).toEqual(['/hunter2']);
  });

  it('gives up on a receiver that never replies', async () => {
    const receiver = Object.assign(await ownReceiver(), { reply: () => undefined });
    expect((await send(receiver, { timeoutMs: 50 })).error).toContain('did not reply within');
  });

  it('names a network error, but not the URL', async () => {
    const receiver = await ownReceiver();
    receiver.url = receiver.url.replace('http:', 'https:');
    expect(await send(receiver)).toEqual({
      kind: 'unavailable',
      error: 'the server does not speak TLS (EPROTO)',
    });
    await receiver.stop();
    expect(await send(receiver)).toEqual({
      kind: 'unavailable',
      error: 'the connection was refused (ECONNREFUSED)',
    });
  });
});

describe('ntfy', () => {
  it('gets the topic in the body, under its own path, with the credentials in a header', async () => {
    const receiver = await ownReceiver();
    const ntfy = `${receiver.url}/base/topic`;
    await sendNtfy({ ntfy, token: 'tk_1' }, messageWith(), options);
    await sendNtfy({ ntfy: ntfy.replace('//', '//me:p%40ss@') }, messageWith(), options);
    expect(receiver.requests).toMatchObject([
      { path: '/base/', json: { topic: 'topic' }, headers: { authorization: 'Bearer tk_1' } },
      { headers: { authorization: `Basic ${btoa('me:p@ss')}` } },
    ]);
  });
});

describe('a command', () => {
  /** A script that runs `source` in its own directory. */
  function program(name, source) {
    const directory = mkdtempSync(`${tmpdir()}/t-`);
    onTestFinished(() => rmSync(directory, { recursive: true }));
    writeFileSync(`${directory}/${name}`, `#!/bin/sh\ncd ${directory}\n${source}`, { mode: 0o755 });
    const read = (file) => readFileSync(`${directory}/${file}`, 'utf8');
    return { path: `${directory}/${name}`, read };
  }
  const RECORD = 'printf "%s\\0" "$@" >args; cat >stdin; env >env';
  const argsOf = ({ read }) => read('args').split('\0').slice(0, -1);

  it('gets text as two operands, the message on stdin, and none of the settings', async () => {
    vi.stubEnv('HOLDFAST_INHERITED_SETTINGS', 'hunter2');
    onTestFinished(() => vi.unstubAllEnvs());
    const recorder = program('page', RECORD);
    const detail = '--exec=$(touch x) `y` <b> \\n';
    const message = messageWith({ title: '-u: done', detail, buttons: [{ body: 'hfa_token' }] });
    expect(await runCommand({ command: [recorder.path, '-q'] }, message, options)).toBeUndefined();
    expect(argsOf(recorder)).toEqual(['-q', ' -u: done', ` ${detail}\nhttp://link`]);
    expect(JSON.parse(recorder.read('stdin'))).toEqual(message);
    expect(recorder.read('env').match(/^HOLDFAST_.*/gm)).toEqual(['HOLDFAST_HOME=/state']);
  });

  it("escapes notify-send's markup and backslashes", async () => {
    const recorder = program('notify-send', RECORD);
    const message = messageWith({ title: 'a & b', detail: 'a <b>&amp; \\101' });
    await runCommand({ command: [recorder.path] }, message, options);
    expect(argsOf(recorder)).toEqual(['a & b', 'a &lt;b&gt;&amp;amp; \\\\101\nhttp://link']);
  });

  it('reports its exit code and its last words, without its arguments or a URL', async () => {
    const { path } = program('page', 'echo "no route for $1 at https://host/hunter2" >&2; exit 7');
    const failure = await runCommand({ command: [path, 'key=hunter2'] }, messageWith(), options);
    expect(failure.error).toBe('page exited with 7: no route for *** at https://***');
  });

  it('is reported if it is missing', async () => {
    const failure = await runCommand({ command: ['/nowhere/page'] }, messageWith(), options);
    expect(failure).toEqual({ kind: 'unavailable', error: expect.stringContaining('not found') });
  });

  it('is killed if it does not exit', async () => {
    const { path, read } = program('page', 'echo $$ >pid; exec sleep 600');
    writeFileSync(path.replace(/page$/, 'pid'), '');
    const stop = new AbortController();
    const running = runCommand({ command: [path] }, messageWith(), {
      ...options,
      signal: stop.signal,
    });
    const pid = await eventually('the command to start', () => Number(read('pid')));
    stop.abort();
    expect((await running).error).toContain('did not exit');
    await eventually('the command to end', () => !isRunning(pid));
  });
});

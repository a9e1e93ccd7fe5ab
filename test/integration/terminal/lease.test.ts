import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import {
  dataOf,
  eventOf,
  EXIT,
  failsWith,
  INPUT,
  match,
  PROMPT,
  reached,
  seen,
  textOf,
} from '../../support/sessions.js';

const stack = sharedStack();

const PERSON = { kind: 'human', id: 'person' };
const [ONE, OTHER] = ['one', 'other'].map((id) => ({ kind: 'agent', id }));

const lease = (session, action, caller, ttlMs) =>
  session.call('terminal.lease', { action, caller, ttlMs });

describe('a lease', () => {
  it('keeps an agent from writing, running and resizing while a person is typing, across a restart', async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    await lease(shell, 'acquire', ONE);
    const { session } = await lease(shell, 'acquire', PERSON, 600_000);
    expect(session).toMatchObject({ attention: 'user_takeover', lease: { caller: PERSON } });
    await shell.write({ text: 'echo mi', caller: PERSON });
    await stack.restartSupervisor();
    for (const rejected of [
      () => shell.write({ text: 'x', caller: ONE }),
      () => shell.write('x'),
      () => shell.exec({ command: 'true', caller: ONE }),
      () => shell.resize({ rows: 5 }),
      ...['acquire', 'release', 'revoke'].map((action) => () => lease(shell, action, ONE)),
    ]) {
      await expect(rejected()).rejects.toMatchObject({
        code: 'lease_conflict',
        details: { lease: session.lease },
      });
    }
    await shell.signal('continue');
    await shell.write({ text: 'ne\r', caller: PERSON, until: match('\nmine\n') });
    await lease(shell, 'release', PERSON);
    expect((await shell.exec({ command: 'true', caller: OTHER })).session.lease).toBeNull();
    expect((await dataOf(shell, 'lease_changed')).map((data) => data.lease?.caller)).toEqual([
      ONE,
      PERSON,
      undefined,
    ]);
  });

  it('stays with an agent if a person asks for it only if it is free', async () => {
    const session = await stack.sh('cat');
    const params = { action: 'acquire', ifFree: true, caller: { kind: 'human', id: 'pat' } };
    await lease(session, 'acquire', ONE, 600_000);
    await failsWith(session.call('terminal.lease', params), 'lease_conflict');
    await lease(session, 'release', ONE);
    await session.call('terminal.lease', params);
    await session.call('terminal.lease', params);
    expect(session.facts.lease.caller).toEqual(params.caller);
  });

  it('expires unless it is renewed, with an event', async () => {
    const session = await stack.sh('sleep 600');
    await lease(session, 'acquire', ONE, 600_000);
    await failsWith(session.write({ text: 'x', caller: OTHER }), 'lease_conflict', '"one"');
    await lease(session, 'acquire', ONE, 100);
    expect(await eventOf(session, 'lease_changed', 2)).toEqual({ lease: null, expired: true });
    await session.write({ text: 'x', caller: OTHER });
  });

  it("is acquired for the SDK client's caller", async () => {
    const session = await stack.sh('cat');
    const mine = await (await stack.connect({ caller: PERSON })).session(session.id);
    await lease(mine, 'acquire');
    await mine.write('x');
    await failsWith(session.write('y'), 'lease_conflict');
  });
});

describe('attention', () => {
  it("is agent_wait while an agent waits, and not for a person's wait", async () => {
    const session = await stack.sh('read x');
    const attention = async () => (await session.refresh()).attention;
    const waits = [session.call('terminal.wait', { until: EXIT, caller: PERSON })];
    expect(await attention()).toBe('background');
    waits.push(session.wait(EXIT));
    expect(await attention()).toBe('agent_wait');
    await session.write({ enter: true });
    await Promise.all(waits);
    expect(await attention()).toBe('background');
  });
});

describe('input events', () => {
  it('say who typed how much, at most once a second for each, and never what', async () => {
    const session = await stack.sh('stty -echo; echo ready; cat >/dev/null');
    const begunAt = Date.now();
    for (let key = 0; key < 200; key++)
      await session.write({ text: 'zq', caller: key % 2 ? ONE : PERSON });
    const total = async (caller) =>
      (await dataOf(session, 'input'))
        .filter((data) => data.caller.id === caller.id)
        .reduce((sum, { bytes }) => sum + bytes, 0);
    await eventually(
      'the counts',
      async () => (await total(ONE)) === 200 && (await total(PERSON)) === 200,
    );
    const events = await dataOf(session, 'input');
    expect(events.length).toBeLessThanOrEqual(2 * (1 + (Date.now() - begunAt) / 1000));
    expect(events[0]).toEqual({ caller: PERSON, bytes: 2 });
  });
});

function filesUnder(directory) {
  return readdirSync(directory, { recursive: true })
    .map((name) => `${directory}/${name}`)
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

describeWith(['python3', 'sha256sum'], 'a secret write', () => {
  const GETPASS = `python3 -c 'import getpass, hashlib; print(hashlib.sha256(getpass.getpass().encode()).hexdigest())'`;

  it("reaches its program, and is nowhere in the state directory, the logs or NATS's storage", async () => {
    const own = await ownStack({ settings: { LOG_LEVEL: 'debug' } });
    const [text, control] = [randomBytes(12).toString('hex'), randomBytes(12).toString('hex')];
    const shell = await own.shell('bash', { title: control, labels: { control } });
    const asked = await shell.exec(GETPASS);
    expect(asked).toMatchObject({ status: 'needs_input', session: { activity: { secret: true } } });
    await shell.write({ text, enter: true, secret: true });
    const { output } = await shell.exec({ commandId: asked.commandId });
    expect(output).toContain(String(execFileSync('sha256sum', { input: text })).split(' ')[0]);
    await failsWith(shell.write({ text, secret: true }), 'terminal_busy');
    await shell.screen();
    await shell.close();
    for await (const { events } of own.client.feed({ types: ['closed'] }))
      if (events.length > 0) break;
    await own.killSupervisor('SIGTERM');
    await own.nats.kill('SIGTERM');
    const containing = (sought, directory) =>
      filesUnder(directory).filter((path) => readFileSync(path).includes(sought));
    expect(containing(control, own.scratch.home)).not.toEqual([]);
    expect(containing(control, own.nats.directory)).not.toEqual([]);
    for (const form of [text, Buffer.from(text).toString('base64').slice(0, 24)]) {
      expect([...containing(form, own.scratch.directory), ...(own.log.match(form) ?? [])]).toEqual(
        [],
      );
    }
  });

  it.each(['bash', 'zsh', 'fish', 'dash'])(
    'is rejected, and not run as a command, just after a program in %s stopped asking',
    async (name) => {
      const shell = await stack.shell(name);
      // It leaves the echo off, which at the prompt of a plain sh looks just like a password prompt.
      const asked = await shell.exec(`sh -c 'stty -echo; printf "Password: "; read x'`);
      expect(asked.session.activity).toEqual({
        state: 'needs_input',
        confidence: 'certain',
        secret: true,
      });
      await shell.signal('terminate');
      for (const force of [undefined, true]) {
        await failsWith(
          shell.write({ text: 'echo leaked', enter: true, secret: true, force }),
          'terminal_busy',
          'The secret was not sent',
        );
      }
      await shell.exec('true');
      expect(await textOf(shell)).not.toContain('leaked');
    },
  );

  it('is rejected where it would be echoed, or where nothing reads it', async () => {
    const secret = { text: 'hunter2', enter: true, secret: true, force: true };
    await failsWith(
      (await stack.sh('read x', { until: INPUT })).write(secret),
      'terminal_busy',
      'would echo',
    );
    await failsWith(
      (await stack.sh('stty -echo; echo ready; sleep 600')).write(secret),
      'terminal_busy',
      'nothing is reading',
    );
  });

  it("is rejected unless it is one whole line, and even with force at a nested shell's prompt", async () => {
    const shell = await stack.shell();
    await shell.exec('read -s x; bash --norc');
    await failsWith(
      shell.write({ text: 'one\necho leaked', enter: true, secret: true }),
      'invalid_request',
      'one line',
    );
    await failsWith(shell.write({ text: 'leaked', secret: true }), 'invalid_request', 'with enter');
    await shell.write({ text: 'whole\n', secret: true, until: match('bash-') });
    await failsWith(
      shell.write({ text: 'echo leaked', enter: true, secret: true, force: true }),
      'terminal_busy',
      'prompt',
    );
  });

  it('needs force in raw mode', async () => {
    const session = await stack.sh('stty raw -echo; echo ready; head -c 3 | wc -c');
    await reached(session, INPUT);
    await failsWith(session.write({ text: 'abc', secret: true }), 'terminal_busy', 'force');
    await session.write({ text: 'abc', secret: true, force: true });
    await seen(session, '3');
  });
});

import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { eventually, isRunning } from '../../support/processes.js';
import { dataOf, eventOf, EXIT, failsWith, INPUT, match, reached } from '../../support/sessions.js';

const stack = sharedStack({ settings: { MONITORS_PROBE_TIMEOUT: '1s' } });

const REPEAT = { lifetime: { kind: 'until_session_end' } };
const contains = (pattern) => ({ kind: 'output_contains', pattern });
const NEVER = contains('never');

const inspect = (session, params = {}) => session.call('terminal.inspect', params);
const control = (session, action, monitorId, definition) =>
  session.call('terminal.monitor', { action, monitorId, definition });

async function add(session, condition, rest) {
  return (await control(session, 'add', undefined, { condition, checkIntervalMs: 50, ...rest }))
    .monitorId;
}

async function eventsUpTo(session, count) {
  await inspect(session, { afterEventId: count - 1, waitMs: 20_000 });
  return (await inspect(session, { maxEvents: 1024 })).events;
}

/** Waits for a few check intervals, as counted by a monitor that emits an event for each check. */
async function afterSomeChecks(host = stack) {
  const clock = await host.sh('sleep 600', {
    monitors: [{ condition: NEVER, notify: { kind: 'every_check' }, checkIntervalMs: 50 }],
  });
  await eventsUpTo(clock, 4);
  await clock.delete();
}

async function webServer() {
  const server = createServer((_, response) =>
    response.writeHead(server.status, { location: 'http://localhost:1/' }).end(),
  );
  const listen = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  const close = () => new Promise((resolve) => server.close(resolve));
  await listen(0);
  const { port } = server.address();
  await close();
  onTestFinished(close);
  return Object.assign(server, { port, status: 200, open: () => listen(port), shut: close });
}

describe('each condition is met when it becomes true, and not before', () => {
  const enter = ({ session }) => session.write({ enter: true });
  const write =
    (text) =>
    ({ path }) =>
      appendFileSync(path, text);

  it.concurrent.each([
    ['process_exit', {}, 'read x', enter, { lifecycle: 'exited' }],
    ['exit_code', { exitCode: 3 }, 'read x; exit 3', enter, { lifecycle: 'exited' }],
    [
      'signal',
      { signal: 'terminate' },
      'exec sleep 600',
      ({ session }) => session.signal('terminate'),
    ],
    [
      'output_contains',
      { pattern: 'a.b' },
      "echo axb; read x; printf 'a\\033[1m.b!'; read x",
      enter,
      { match: 'a.b', cursor: 14 },
    ],
    [
      'output_matches',
      { pattern: '^port \\d+\n' },
      'echo no port 1; read x; echo port 80; read x',
      enter,
      { match: 'port 80\n' },
    ],
    [
      'output_quiet',
      { durationMs: 3000 },
      'while [ ! -e output_quiet ]; do echo; sleep 0.05; done; read x',
      write(''),
    ],
    [
      'screen_matches',
      { pattern: 'a+b' },
      "echo ' b'; read x; printf '\\033[Ha'; read x",
      enter,
      { match: 'ab' },
    ],
    [
      'needs_input',
      {},
      "while [ ! -e needs_input ]; do sleep 0.05; done; printf 'Sure? '; read x",
      write(''),
      { match: 'Sure? ' },
    ],
    ['path_exists', { path: 'path_exists' }, 'read x', write('')],
    ['path_changed', { path: 'path_changed' }, 'read x', write('more')],
    ['path_size', { path: 'path_size', minimumBytes: 5 }, 'read x', write('more')],
    ['custom_probe', { command: 'test -e "$SOUGHT"' }, 'read x', write('')],
  ])('%s', async (kind, fields, script, cause, expected = {}) => {
    const path = `${stack.scratch.user}/${kind}`;
    if (/changed|size/.test(kind)) writeFileSync(path, 'four');
    const session = await stack.sh(script, {
      env: { SOUGHT: kind },
      monitors: [{ condition: { kind, ...fields }, checkIntervalMs: 50 }],
    });
    await afterSomeChecks();
    expect(await inspect(session)).toMatchObject({
      events: [],
      monitors: [{ state: 'active' }],
      session: { activeMonitors: 1 },
    });
    await cause({ session, path });
    const pushed = await eventOf(session, 'monitor');
    expect(pushed).toMatchObject({
      eventId: 1,
      monitorId: 'mon_1',
      reason: 'matched',
      state: 'matched',
      ...expected,
    });
    expect(await inspect(session)).toMatchObject({
      events: [pushed],
      monitors: [{ state: 'matched', matches: 1 }],
      session: { activeMonitors: 0 },
    });
  });

  it('command_finished, once for each command', async () => {
    const shell = await stack.shell();
    await shell.exec('true');
    await add(shell, { kind: 'command_finished' }, REPEAT);
    const ran = [await shell.exec('true'), await shell.exec('false')];
    expect((await eventsUpTo(shell, 2)).map((event) => [event.match, event.cursor])).toEqual(
      ran.map(({ commandId, range }) => [commandId, range.end]),
    );
  });

  it('tcp_ready, again each time that the port reopens', async () => {
    const [server, session] = [await webServer(), await stack.sh('sleep 600')];
    await add(
      session,
      { kind: 'tcp_ready', port: server.port },
      { ...REPEAT, notify: { kind: 'on_state_change' } },
    );
    for (const [index, step] of [server.open, server.shut, server.open].entries()) {
      await afterSomeChecks();
      expect((await inspect(session)).events).toHaveLength(index);
      await step();
      await eventsUpTo(session, index + 1);
    }
    expect(
      (await inspect(session)).events.map(({ reason, state }) => `${reason} ${state}`),
    ).toEqual(['matched matched', 'state_changed active', 'matched matched']);
  });

  it('http_ready, for a success or for the status that it names', async () => {
    const [server, session] = [await webServer(), await stack.sh('sleep 600')];
    const url = `http://localhost:${server.port}/health`;
    server.status = 503;
    await server.open();
    const ids = [
      await add(session, { kind: 'http_ready', url }),
      await add(session, { kind: 'http_ready', url, status: 503 }),
    ];
    await eventsUpTo(session, 1);
    await afterSomeChecks();
    server.status = 302;
    expect((await eventsUpTo(session, 2)).map(({ monitorId }) => monitorId)).toEqual(ids.reverse());
  });

  it('exit_code and signal, never for a different exit', async () => {
    const monitors = [
      { kind: 'exit_code', exitCode: 1 },
      { kind: 'signal', signal: 'SIGKILL' },
    ].map((condition) => ({ condition }));
    const session = await stack.sh('exit 2', { monitors, until: EXIT });
    expect(await inspect(session, { waitMs: 5000 })).toMatchObject({ events: [], monitors: [] });
  });
});

describe('each kind of notify', () => {
  it.concurrent.each([
    [{ kind: 'on_match' }, /^matched$/],
    [{ kind: 'on_state_change' }, /^matched session_exit$/],
    [{ kind: 'on_exit' }, /^session_exit$/],
    [{ kind: 'every_check' }, /^(check ){3,}matched$/],
    [{ kind: 'every_n_checks', count: 2 }, /^(check )+matched$/],
    [{ kind: 'interval', intervalMs: 60 }, /^(interval ){2,}matched$/],
  ])('%j', async (notify, reasons) => {
    const session = await stack.sh('read x; echo found; read x', {
      monitors: [{ condition: contains('found'), notify, checkIntervalMs: 50 }],
    });
    await afterSomeChecks();
    await afterSomeChecks();
    await session.write({ enter: true, until: match('found') });
    await afterSomeChecks();
    await session.write({ enter: true, until: EXIT });
    const { events } = await inspect(session, { afterEventId: 1000, waitMs: 5000 }).then(() =>
      inspect(session),
    );
    expect(events.map(({ reason }) => reason).join(' ')).toMatch(reasons);
  });
});

describe('a monitor', () => {
  it('that re-arms reports every match, but not the echo of typed text', async () => {
    const session = await stack.sh('while read x; do echo hit hit; done', { until: INPUT });
    await add(session, contains('hit'), REPEAT);
    for (let round = 0; round < 3; round++)
      await session.write({ text: 'a hit', enter: true, until: match('hit hit') });
    await session.write({ eof: true, until: EXIT });
    await eventsUpTo(session, 7);
    expect(new Set((await inspect(session)).events.map(({ cursor }) => cursor)).size).toBe(6);
  });

  it('ends when its duration has passed', async () => {
    const session = await stack.sh('sleep 600');
    await add(session, NEVER, {
      lifetime: { kind: 'duration', durationMs: 100 },
      notify: { kind: 'on_state_change' },
    });
    expect(await eventOf(session, 'monitor')).toMatchObject({ reason: 'expired' });
    expect((await inspect(session)).monitors).toEqual([]);
  });

  it('can be paused, resumed, updated and removed, and is added once for an idempotency key', async () => {
    const session = await stack.sh('while read x; do echo "<$x>"; done');
    const say = (text) => session.write({ text, enter: true, until: match(`<${text}>`) });
    const params = {
      action: 'add',
      definition: { condition: { kind: 'output_matches', pattern: '<a\\d>' } },
      idempotencyKey: 'k',
    };
    const { monitorId } = await session.call('terminal.monitor', params);
    expect(await session.call('terminal.monitor', params)).toMatchObject({
      monitorId,
      replayed: true,
      session: { activeMonitors: 1 },
    });
    await control(session, 'pause', monitorId);
    await say('a1');
    expect((await inspect(session)).monitors).toMatchObject([{ state: 'paused' }]);
    await control(session, 'resume', monitorId);
    await say('a2');
    await eventsUpTo(session, 1);
    await failsWith(control(session, 'pause', monitorId), 'invalid_lifecycle', 'has matched');
    await control(session, 'update', monitorId, { condition: contains('<b>'), ...REPEAT });
    await say('b');
    await eventsUpTo(session, 2);
    await control(session, 'remove', monitorId);
    await say('b');
    await failsWith(control(session, 'resume', monitorId), 'not_found');
    expect((await inspect(session)).events.map((event) => event.match)).toEqual(['<a2>', '<b>']);
  });

  it('coalesces a flood of matches, and still reports the last', async () => {
    const session = await stack.sh('yes hit | head -n 500000; read x', {
      monitors: [{ condition: contains('hit'), ...REPEAT }],
      until: INPUT,
    });
    await eventually(
      'the last match',
      async () => (await dataOf(session, 'monitor')).at(-1)?.cursor >= session.facts.cursor - 2,
    );
    expect((await inspect(session)).nextEventId).toBeLessThan(1000);
  });

  it("kills a probe that hangs, and leaves none of a removed monitor's processes", async () => {
    const session = await stack.sh('sleep 600');
    const file = stack.scratch.path('probes');
    const monitorId = await add(session, {
      kind: 'custom_probe',
      command: `echo $$ >> ${file}; exec sleep 600`,
    });
    const pids = () =>
      existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').map(Number) : [];
    await eventually('a second try', () => pids().length >= 2);
    expect(isRunning(pids()[0])).toBe(false);
    await control(session, 'remove', monitorId);
    await eventually('the probes to end', () => !pids().some(isRunning));
  });

  it("runs a probe with the session's original environment, even if its process has replaced that", async () => {
    const session = await stack.sh("exec env -i /bin/sh -c 'echo bare; read x'", {
      env: { WORD: 'first' },
      until: match('bare'),
    });
    await stack.restartSupervisor();
    await add(session, { kind: 'custom_probe', command: 'test "$WORD" = first' });
    expect(await eventOf(session, 'monitor')).toMatchObject({ reason: 'matched' });
  });

  it('may probe only loopback and the hosts that the operator lists', async () => {
    const session = await stack.sh('sleep 600');
    // Neither is ever contacted: one is rejected, and the other is a name for this machine's loopback.
    await failsWith(
      add(session, { kind: 'tcp_ready', host: 'elsewhere.invalid', port: 1 }),
      'forbidden',
      'monitors.hosts',
    );
    await failsWith(
      add(session, { kind: 'http_ready', url: 'http://localhost@elsewhere.invalid/' }),
      'forbidden',
    );
    const server = await webServer();
    await server.open();
    const condition = { kind: 'tcp_ready', host: '127.1', port: server.port };
    await failsWith(add(session, condition), 'forbidden');
    const listing = await ownStack({ settings: { MONITORS_HOSTS: 'db.invalid,127.1' } });
    expect(
      await eventOf(await listing.sh('sleep 600', { monitors: [{ condition }] }), 'monitor'),
    ).toMatchObject({ reason: 'matched' });
  });
});

describe('the limits on monitors', () => {
  it('reject an extra monitor, drop the oldest events with a gap, and delete acknowledged events', async () => {
    const small = await ownStack({ settings: { LIMITS_MONITORS: 2, LIMITS_MONITOR_EVENTS: 5 } });
    await failsWith(
      small.sh('true', { monitors: Array(3).fill({ condition: NEVER }) }),
      'capacity_exceeded',
    );
    const monitors = [{ condition: contains('hit'), ...REPEAT }, { condition: NEVER }];
    const session = await small.sh('yes hit | head -n 8; read x', { monitors });
    await failsWith(add(session, NEVER), 'capacity_exceeded', 'limits.monitors');
    const ids = ({ events, eventGapThrough, nextEventId }) => [
      events.map(({ eventId }) => eventId),
      eventGapThrough,
      nextEventId,
    ];
    await eventsUpTo(session, 8);
    expect(ids(await inspect(session, { afterEventId: 4, maxEvents: 2 }))).toEqual([[5, 6], 3, 9]);
    expect(ids(await inspect(session, { acknowledgeEventId: 6 }))).toEqual([[7, 8], 0, 9]);
    await small.restartSupervisor();
    expect(ids(await inspect(session))).toEqual([[7, 8], 0, 9]);
    await control(session, 'update', 'mon_2', { condition: { kind: 'path_exists', path: '/' } });
    await eventsUpTo(session, 9);
    expect(await add(session, NEVER)).toBe('mon_3');
  });
});

describe('across a crash of the supervisor', () => {
  /** The script passes `gate` only once the supervisor is dead. The supervisor restarts when `done` exists. */
  async function outage(host, name, start) {
    const [gate, done] = ['gate', 'done'].map((file) => host.scratch.path(`${name}-${file}`));
    const started = await start(`while [ ! -e ${gate} ]; do sleep 0.02; done`, `touch ${done}`);
    await host.killSupervisor();
    writeFileSync(gate, '');
    await eventually('the script', () => existsSync(done));
    await host.startSupervisor();
    rmSync(gate);
    return started;
  }

  it('a monitor whose condition became true meanwhile fires once, and an exec in flight returns its exit code', async () => {
    const conditions = [
      contains('printed meanwhile'),
      { kind: 'screen_matches', pattern: 'printed m\\w+' },
      { kind: 'path_changed', path: 'made' },
      { kind: 'command_finished' },
    ];
    const { shell, running, exiting, pausing } = await outage(stack, 'all', async (gate, done) => {
      const shell = await stack.shell();
      const exiting = await stack.sh(`${gate}; exit 5`, {
        monitors: [{ condition: { kind: 'exit_code', exitCode: 5 } }],
      });
      const chatter = `sh -c 'while :; do echo; sleep 0.05; done' &`;
      const pausing = await stack.sh(
        `${chatter} ${gate}; kill $!; sleep 2.2; ${chatter} sleep 0.3; ${done}; wait`,
        {
          monitors: [{ condition: { kind: 'output_quiet', durationMs: 2000 }, ...REPEAT }],
        },
      );
      for (const condition of conditions) await add(shell, condition, REPEAT);
      const running = shell.exec({
        command: `echo begun; ${gate}; echo printed 'meanwhile'; touch made; sh -c 'exit 42'`,
        timeoutMs: 60_000,
      });
      await eventOf(shell, 'command_started');
      return { shell, running, exiting, pausing };
    });
    const ran = await running;
    expect(ran).toMatchObject({
      status: 'finished',
      exitCode: 42,
      output: 'begun\nprinted meanwhile\n',
    });
    const [finished] = (await shell.call('session.events', {})).events.filter(
      ({ type }) => type === 'command_finished',
    );
    const [{ startedAt }] = (await inspect(shell)).commands;
    expect(finished.at - (startedAt + ran.durationMs)).toBeGreaterThan(2000);
    await Promise.all([eventsUpTo(shell, 4), eventsUpTo(exiting, 1), eventsUpTo(pausing, 1)]);
    await stack.restartSupervisor();
    await afterSomeChecks();
    const fired = async (session) =>
      (await dataOf(session, 'monitor')).map(({ monitorId }) => monitorId).sort();
    expect(await Promise.all([shell, exiting, pausing].map(fired))).toEqual([
      ['mon_1', 'mon_2', 'mon_3', 'mon_4'],
      ['mon_1'],
      ['mon_1'],
    ]);
    expect(await dataOf(shell, 'command_finished')).toHaveLength(1);
  });

  it('a monitor uses the time at which things happened, and not the time at which it sees them', async () => {
    const quiet = [{ condition: { kind: 'output_quiet', durationMs: 1500 } }];
    const sessions = await outage(stack, 'times', async (gate, done) => {
      const anchored = await stack.sh('echo abab; read x', {
        monitors: [{ condition: { kind: 'output_matches', pattern: '^ab' }, ...REPEAT }],
      });
      await eventsUpTo(anchored, 1);
      const expiring = [
        {
          condition: contains('late'),
          lifetime: { kind: 'duration', durationMs: 1000 },
          checkIntervalMs: 50,
        },
      ];
      return [
        anchored,
        await stack.sh(`${gate.replace('sleep', 'echo; sleep')}; sleep 1.7`, { monitors: quiet }),
        await stack.sh(
          `while echo >&2; do sleep 0.02; done & echo; ${gate}; sleep 1.7; echo; wait`,
          { pty: false, monitors: quiet },
        ),
        await stack.sh(`${gate}; sleep 2; echo late; sleep 0.3; ${done}; read x`, {
          monitors: expiring,
        }),
      ];
    });
    await afterSomeChecks();
    const counts = await Promise.all(
      sessions.map(async (session) => (await dataOf(session, 'monitor')).length),
    );
    expect(counts).toEqual([1, 1, 0, 0]);
  });

  it('a monitor is degraded if output was evicted before it was searched, and an exec still returns its exit code', async () => {
    const small = await ownStack({ settings: { LIMITS_SESSION_OUTPUT: '64KiB' } });
    const { shell, commandId } = await outage(small, 'evicted', async (gate, done) => {
      const shell = await small.shell();
      await add(shell, contains('missed it'));
      const command = `echo begun; ${gate}; echo missed 'it'; seq 100000; ${done}; false`;
      return { shell, ...(await shell.exec({ command, until: match('begun') })) };
    });
    expect(await shell.exec({ commandId })).toMatchObject({
      exitCode: 1,
      truncated: true,
      output: expect.stringMatching(/left out.*\n[^]*100000\n$/),
    });
    expect(await eventsUpTo(shell, 1)).toMatchObject([
      { reason: 'state_changed', state: 'degraded' },
    ]);
    await shell.exec("echo missed 'it'");
    expect((await eventsUpTo(shell, 2))[1]).toMatchObject({ reason: 'matched' });
  });

  it('each of a series of execs runs once and returns its own exit code, whenever the crashes come', async () => {
    const own = await ownStack();
    const shell = await own.shell();
    let [killing, count] = [true, 0];
    const running = (async () => {
      while (killing) {
        expect(
          await shell.exec({
            command: `echo $((++runs)); (exit $((runs % 200)))`,
            timeoutMs: 60_000,
          }),
        ).toMatchObject({ output: `${++count}\n`, exitCode: count % 200 });
      }
    })();
    for (const fault of [
      () => own.restartSupervisor(),
      () => own.breakShards(),
      () => own.restartSupervisor(),
      () => own.restartSupervisor(),
    ]) {
      const before = count;
      await Promise.race([running, eventually('more commands', () => count > before + 5)]);
      await fault();
    }
    killing = false;
    await running;
    await reached(shell, { kind: 'prompt' });
  });
});

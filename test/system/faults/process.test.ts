// Tests process handling: inherited state, cleanup on close, pid reuse, odd paths and process limits.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { KeeperConnection } from '../../../src/keeper/client/connection.js';
import { findProgram } from '../../../src/system/find-program.js';
import { ROOT } from '../../support/scratch.js';
import { processPath, readProcessRecord } from '../../../src/store/process-record.js';
import { encodeRecord } from '../../../src/store/records.js';
import { identify, readProc } from '../../../src/system/process-identity.js';
import { holdfast, ownScratch, ownStack, sharedStack } from '../../support/fixtures.js';
import { endProcess } from '../../support/nats-server.js';
import { describeIf, describeWith } from '../../support/needs.js';
import { isRunning, kill } from '../../support/processes.js';
import { seen } from '../../support/sessions.js';

const stack = sharedStack({ settings: { SUPERVISOR_SHARDS: 1 } });

describe.runIf(process.platform === 'linux')('a child', () => {
  it.each([true, false])(
    'has only descriptors 0, 1 and 2, and no signal ignored or blocked (pty: %s)',
    async (pty) => {
      await Promise.all([stack.sh('cat'), stack.sh('cat', { pty: false })]);
      const session = await stack.client.start({ argv: ['cat'], pty });
      await session.write('running\n');
      await seen(session, 'running');
      const { pid } = session.facts;
      expect(readdirSync(`/proc/${pid}/fd`)).toEqual(['0', '1', '2']);
      expect(readProc(`${pid}/status`)).toMatch(/SigBlk:\s0+\nSigIgn:\s0+\n/);
    },
  );

  it("has none of Holdfast's credentials, and neither has its keeper", async () => {
    const scratch = ownScratch({ env: { HOLDFAST_LOG_LEVEL: 'warn' } });
    const { stdout } = await holdfast(scratch, [
      'run',
      '--',
      'sh',
      '-c',
      `env; tr '\\0' '\\n' </proc/$PPID/environ`,
    ]);
    const password = new URL((await holdfast(scratch, ['status', '--nats-url'])).stdout).password;
    expect(password).toHaveLength(48);
    expect(stdout).not.toContain(password);
    expect(stdout.match(/^HOLDFAST_\w+/gm)).toEqual([
      'HOLDFAST_SESSION',
      'HOLDFAST_INSTALLATION',
      ...(process.env.HOLDFAST_PLATFORM ? ['HOLDFAST_PLATFORM'] : []),
    ]);
  });
});

describeWith(['bash', 'setsid'], 'closing a shell', () => {
  it.each([
    ['in its own process group', 'SERVER &'],
    ['under setsid', 'setsid -f SERVER'],
    ['under setsid, with no environment', `setsid -w env -i SERVER &`],
    ['orphaned, with no environment', '(env -i SERVER &)'],
  ])('frees the port of a server that ignores signals and runs %s', async (_, line) => {
    const script = stack.scratch.path('server.cjs');
    writeFileSync(
      script,
      `process.on('SIGHUP', () => {}).on('SIGTERM', () => {});
      require('net').createServer().listen(0, '127.0.0.1', function () { console.log('port ' + this.address().port + '.') })`,
    );
    const session = await stack.client.start({ shell: 'bash', profile: 'clean' });
    await session.write({
      text: line.replace('SERVER', `${process.execPath} ${script}`),
      enter: true,
    });
    const port = parseInt((await seen(session, /port \d+\./)).match.slice(5));
    await session.close();
    const server = createServer().listen(port, '127.0.0.1');
    await expect(once(server, 'listening')).resolves.toEqual([]);
    server.close();
  });
});

describe('closing a stale session whose pid has been reused', () => {
  it.each([
    [
      'start time differs',
      (identity) => ({ ...identity, startTicks: identity.startTicks - 1 }),
      true,
    ],
    ['boot differs', (identity) => ({ ...identity, boot: 'an earlier boot' }), true],
    ['identity is the same, as a control', (identity) => identity, false],
  ])('kills the process only if its identity matches: its %s', async (_, recorded, spared) => {
    const own = await ownStack();
    const session = await own.sh('exec sleep 600');
    const { keeper } = readProcessRecord(own.directoryOf(session));
    await own.killSupervisor();
    await Promise.all([kill(keeper.pid), kill(session.facts.pid)]);
    const stranger = spawn('sleep', ['600'], { detached: true });
    onTestFinished(() => endProcess(stranger));
    writeFileSync(
      processPath(own.directoryOf(session)),
      encodeRecord({ keeper, child: recorded(identify(stranger.pid)) }),
    );
    await own.startSupervisor();
    expect(await session.close({ policy: 'force' })).toMatchObject({
      lifecycle: 'closed',
      lostReason: 'keeper_died',
    });
    expect(isRunning(stranger.pid)).toBe(spared);
  });
});

describe('a state directory', () => {
  it.each([`with spaces, "quotes" and $é`, `${'long/'.repeat(40)}state`])(
    'works at a path like case %#',
    async (homeName) => {
      const scratch = ownScratch({ homeName });
      const { stdout: id } = await holdfast(scratch, ['start', '--shell', 'sh']);
      await holdfast(scratch, ['down']);
      expect(await holdfast(scratch, ['send', id.trim(), 'exit 4', '--exit'])).toMatchObject({
        status: 4,
        stderr: '',
      });
      expect(await holdfast(scratch, ['run', '--', 'echo', 'hi'])).toMatchObject({
        status: 0,
        stdout: 'hi\n',
      });
      expect(readFileSync(scratch.layout.keeperLog, 'utf8')).toBe('');
    },
  );
});

describeIf(
  process.getuid() === 0 && findProgram('prlimit', process.env.PATH),
  'root and prlimit',
  'at the limit on processes',
  () => {
    it.each([30, 31])(
      'a keeper rejects a new terminal and keeps its existing ones (limit %i)',
      async (limit) => {
        const uid = 60_000 + limit;
        const scratch = ownScratch();
        const { layout } = scratch;
        layout.create();
        // Another user may not be able to read the checkout.
        cpSync(`${ROOT}dist/keeper.js`, scratch.path('keeper.mjs'));
        cpSync(`${ROOT}node_modules/node-pty`, scratch.path('node_modules/node-pty'), {
          recursive: true,
        });
        const keys = Array.from({ length: limit }, (_, index) => ({
          sessionId: `term_${String(index).padStart(32, '0')}`,
          owner: 'me',
        }));
        for (const key of keys) mkdirSync(layout.session(key));
        execFileSync('chown', ['-R', String(uid), scratch.directory]);
        const args = [
          `--nproc=${limit}`,
          process.execPath,
          scratch.path('keeper.mjs'),
          'k',
          'pty',
          'b',
          '100',
        ];
        const keeper = spawn('prlimit', args, { cwd: layout.home, uid, gid: uid });
        onTestFinished(() => endProcess(keeper));
        await once(keeper.stdout, 'data');
        const client = await KeeperConnection.connect(
          layout.keeperSocket('k'),
          () => {},
          () => {},
        );
        const program = { file: 'cat', args: [], env: scratch.env, cwd: '/', rows: 1, cols: 1 };
        const answers = await Promise.allSettled(
          keys.map((key) =>
            client.request({
              type: 'spawn',
              session: key.sessionId,
              folder: layout.session(key),
              program,
              keepBytes: 4096,
            }),
          ),
        );
        expect(new Set(answers.map(({ reason }) => reason && (reason.code ?? 'gone')))).toEqual(
          new Set([undefined, 'task_limit']),
        );
        expect(isRunning(answers[0].value.child.pid)).toBe(true);
      },
    );
  },
);

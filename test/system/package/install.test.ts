// Tests each way of installing Holdfast. Needs the npm registry, or its packages in npm's cache.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ownScratch, runProgram } from '../../support/fixtures.js';
import { endProcess } from '../../support/nats-server.js';
import { describeIf } from '../../support/needs.js';
import { npmEnv } from '../../support/npm.js';
import { NATS_SERVER, ROOT, Scratch } from '../../support/scratch.js';
import { findProgram } from '../../../src/system/find-program.js';

const INSTALL_MS = 300_000;
const NOBODY = 65_534;

async function npm(cwd, ...args) {
  const result = await runProgram('npm', args, { cwd, env: npmEnv });
  expect(result.status, result.stderr).toBe(0);
  return result;
}

const inCheckout = Boolean(findProgram('git', process.env.PATH)) && existsSync(`${ROOT}.git`);

describeIf(inCheckout, 'git and a checkout', 'from a repository', () => {
  let work, repository, clone;

  // Copies the working tree, not the last commit, so that uncommitted changes are tested.
  beforeAll(() => {
    work = new Scratch();
    chmodSync(work.directory, 0o755);
    [repository, clone] = [work.path('repository'), work.path('clone')];
    const files = execFileSync(
      'git',
      ['ls-files', '-z', '--cached', '--others', '--exclude-standard'],
      { cwd: ROOT },
    );
    for (const file of String(files).split('\0')) {
      if (file && existsSync(ROOT + file)) cpSync(ROOT + file, `${repository}/${file}`);
    }
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args], {
        cwd: repository,
        env: work.env,
        stdio: 'pipe',
      });
    git('init');
    git('add', '.');
    git('commit', '-m', 'Test');
    git('clone', '.', clone);
  });
  afterAll(() => work.remove());

  async function expectHi(program) {
    const scratch = ownScratch();
    const asRoot = process.getuid() === 0;
    cpSync(NATS_SERVER, scratch.path('nats-server'));
    for (const directory of asRoot ? [scratch.directory, scratch.user] : [])
      chownSync(directory, NOBODY, NOBODY);
    const env = { ...scratch.env, HOLDFAST_NATS_SERVER: scratch.path('nats-server') };
    const options = { cwd: scratch.user, env, ...(asRoot && { uid: NOBODY, gid: NOBODY }) };
    expect(
      await runProgram(program, ['run', '--', 'sh', '-c', 'echo hi; exit 3'], options),
    ).toMatchObject({ status: 3, stdout: 'hi\n' });
    const onTerminal = await runProgram(program, ['run', '--pty', '--', 'id', '-u'], options);
    expect(onTerminal.stdout).toMatch(/^[1-9]\d*\r\n$/);
  }

  it(
    'npm start installs, builds and runs the services, and with arguments runs any command',
    async () => {
      const scratch = ownScratch();
      const env = { ...npmEnv, ...scratch.env, HOME: npmEnv.HOME, HOLDFAST_CONFIG: '/dev/null' };
      const up = runProgram('npm', ['start'], { cwd: clone, env });
      onTestFinished(() => endProcess(up.child, 'SIGTERM'));
      let said = '';
      while (!said.includes('Ready.'))
        said += await Promise.race([
          once(up.child.stderr, 'data'),
          up.then(({ stderr }) => expect.fail(stderr)),
        ]);
      const run = await runProgram(
        'npm',
        ['--silent', 'start', '--', 'run', '--', 'sh', '-c', 'pwd; exit 3'],
        { cwd: `${clone}/docs`, env },
      );
      expect(run).toMatchObject({ status: 3, stdout: `${clone}/docs\n` });
      up.child.kill('SIGTERM');
      expect((await up).status).toBe(0);
    },
    INSTALL_MS,
  );

  it(
    'npm pack produces a working package with SDK types',
    async () => {
      await npm(clone, 'pack', '--pack-destination', work.directory);
      const app = work.path('app');
      mkdirSync(app);
      writeFileSync(`${app}/package.json`, '{"type": "module"}');
      const { name, version } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));
      await npm(app, 'install', work.path(`${name}-${version}.tgz`));
      await expectHi(`${app}/node_modules/.bin/holdfast`);
      writeFileSync(
        `${app}/use.ts`,
        `import { connect } from 'holdfast';
      const session = await (await connect()).start({ argv: ['ls'], until: { kind: 'exit' } });
      export const code: number | undefined = session.outcome.exitCode;
      // @ts-expect-error: no such signal
      await session.signal('pause');
      // @ts-expect-error: no such condition
      await session.write({ text: 'x', until: { kind: 'soon' } });`,
      );
      const flags = [
        '--strict',
        '--noEmit',
        '--module',
        'nodenext',
        '--types',
        'node',
        '--typeRoots',
        `${ROOT}node_modules/@types`,
      ];
      expect(
        await runProgram(
          process.execPath,
          [`${ROOT}node_modules/typescript/bin/tsc`, ...flags, 'use.ts'],
          { cwd: app },
        ),
      ).toMatchObject({ status: 0, stdout: '' });
    },
    INSTALL_MS,
  );

  it(
    "the README's global install works after the checkout is removed",
    async () => {
      const [, ...args] = /^npm install --global.*?(?= +#)/m
        .exec(readFileSync(`${ROOT}README.md`, 'utf8'))[0]
        .split(' ');
      await npm(clone, ...args, '--prefix', work.path('copied'));
      renameSync(clone, `${clone}-away`);
      onTestFinished(() => renameSync(`${clone}-away`, clone));
      await expectHi(work.path('copied/bin/holdfast'));
    },
    INSTALL_MS,
  );

  it(
    'a global install from its git URL runs',
    async () => {
      await npm(
        work.directory,
        'install',
        '--global',
        '--prefix',
        work.path('global'),
        `git+file://${repository}`,
      );
      await expectHi(work.path('global/bin/holdfast'));
    },
    INSTALL_MS,
  );
});

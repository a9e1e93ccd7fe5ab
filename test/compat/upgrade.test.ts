// Work that a release began goes on under this build.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { shortId } from '../../src/cli/resolve-session.js';
import { asked, ran, script, shell } from '../support/agents.js';
import { holdfast } from '../support/fixtures.js';
import { ownFleet } from '../support/fleet.js';
import { ended, installation, newUser } from '../support/installations.js';
import { describeIf } from '../support/needs.js';
import { isRunning } from '../support/processes.js';
import { eventOf, match } from '../support/sessions.js';
import { Traffic } from '../support/traffic.js';
import { buildRelease, isInHistory, RELEASES } from './releases.js';

const BUILD_MS = 600_000;

/** Numbered lines without a pause, until the file `stop` appears. */
const FLOOD =
  'n=0; until [ -e stop ]; do seq $((n + 1)) $((n += 5000)); sleep 0.02; done; echo $n >count';

function repositoryIn({ user, env }) {
  const path = `${user}/app`;
  mkdirSync(path);
  writeFileSync(`${path}/README`, 'Hello\n');
  const steps =
    'git init -q && git add . && git -c user.name=Me -c user.email=me@example.com commit -qm Begin';
  execFileSync('sh', ['-c', steps], { cwd: path, env });
  return path;
}

async function digestOf(session) {
  const hash = createHash('sha256');
  for await (const { data, gap } of session.output()) hash.update(gap ? 'gap' : data);
  return hash.digest('hex');
}

for (const commit of RELEASES) {
  describeIf(isInHistory(commit), `the commit ${commit}`, `an upgrade from ${commit}`, () => {
    let release;
    beforeAll(async () => void (release = await buildRelease(commit)), BUILD_MS);

    function installOld(scratch) {
      const folder = scratch.path('old');
      for (const part of ['dist', 'package.json', 'node_modules/node-pty', 'node_modules/piscina'])
        cpSync(`${release}/${part}`, `${folder}/${part}`, { recursive: true });
      return { folder, ...installation(scratch, { program: `${folder}/dist/holdfast.cjs` }) };
    }

    it('keeps a shell, a flood, a monitor, a worktree and an open approval going', async () => {
      const scratch = newUser();
      const [old, now] = [installOld(scratch), installation(scratch)];
      await old.ok('up', '-d');
      const { connect } = await import(`${release}/dist/index.js`);
      const oldClient = await connect({
        home: scratch.home,
        owner: 'me',
        config: '/dev/null',
        startServices: false,
      });
      onTestFinished(() => oldClient.close());

      const start = (params) => oldClient.start({ profile: 'clean', cwd: scratch.user, ...params });
      const monitors = [{ condition: { kind: 'output_contains', pattern: 'alarm-2' } }];
      const bash = await start({ shell: 'bash', name: 'shell', monitors });
      await bash.exec('kept=yes; cd /usr');
      const flood = await start({
        command: FLOOD,
        shell: 'sh',
        pty: false,
        until: match('\n5000\n'),
      });
      const followed = digestOf(flood);
      const { workspace } = await oldClient.call('workspace.create', {
        displayName: 'app',
        path: repositoryIn(scratch),
      });
      const { workspaceId } = workspace;
      const agent = await oldClient.createAgent({
        agentId: 'scripted',
        name: 'helper',
        workspaceId,
        worktree: {},
      });
      await agent.prompt(script(shell('make'), { say: 'Made.' }));
      const { actionId } = await asked(agent);
      const { path: worktree } = agent.facts.worktree;
      writeFileSync(`${worktree}/README`, 'Changed\n');

      rmSync(old.folder, { recursive: true });
      expect((await now.run('ls')).stderr).toContain('The services are older than this program');
      const services = Object.values(now.pids());
      await now.ok('up', '--restart');
      await ended(services);
      const client = await now.client();

      expect(await now.run('exec', 'shell', 'echo $kept $PWD alarm-$((1 + 1))')).toMatchObject({
        status: 0,
        stdout: 'yes /usr alarm-2\n',
        stderr: '',
      });
      expect(await eventOf(await client.session('shell'), 'monitor')).toMatchObject({
        match: 'alarm-2',
      });

      const helper = await client.agent('helper');
      expect((await asked(helper)).actionId).toBe(actionId);
      await helper.respond(actionId, 'allow');
      expect((await helper.wait()).session.phase).toBe('completed');
      expect(ran(helper)).toMatchObject([{ command: 'make' }]);
      expect(await now.ok('worktree', 'diff', 'helper', 'README')).toContain('-Hello\n+Changed');

      expect((await now.facts(flood.id)).lifecycle).toBe('running');
      writeFileSync(`${scratch.user}/stop`, '');
      await now.ok('wait', flood.id);
      const count = readFileSync(`${scratch.user}/count`, 'utf8').trim();
      const expected = String(execFileSync('sh', ['-c', `seq ${count} | sha256sum`])).slice(0, 64);
      expect([await followed, await digestOf(await client.session(flood.id))]).toEqual([
        expected,
        expected,
      ]);

      // A program that still uses the release's SDK works with the new services.
      expect((await bash.exec('exit 4')).exitCode).toBe(4);
      await now.ok('close', 'helper', 'shell');
      execFileSync('sh', ['-c', 'git checkout -q . && git clean -qfd'], {
        cwd: worktree,
        env: scratch.env,
      });
      await now.ok('worktree', 'cleanup', 'helper');
      expect(readFileSync(scratch.layout.serviceLog, 'utf8')).not.toContain('"level":"error"');
    }, 180_000);

    it("goes node by node, with the release's clients and this build's at work", async () => {
      const fleet = await ownFleet({ a: { cli: `${release}/dist/holdfast.cjs` }, b: {} });
      const { connect } = await import(`${release}/dist/index.js`);
      const oldClient = await connect({ nats: fleet.url, owner: 'me', config: '/dev/null' });
      onTestFinished(() => oldClient.close());
      for (const client of [fleet.client, oldClient]) {
        for (const node of ['a', 'b']) {
          const { id } = await client.start({ argv: ['cat'], name: 'job', node });
          const params = { sessionId: 'job', idempotencyKey: id };
          const { operationId } = await client.call('session.delete', params);
          expect(await client.call('session.delete', params)).toEqual({
            operationId,
            replayed: true,
          });
        }
      }
      const { id } = await fleet.sh('true', { node: 'a' });
      const removal = await holdfast(fleet.nodes.b.scratch, [
        'rm',
        '--nats',
        fleet.url,
        shortId(id),
      ]);
      expect(removal).toMatchObject({ status: 0 });

      const traffic = await new Traffic(fleet, [oldClient, fleet.client], ['a', 'b']).start();
      await traffic.progress();
      await fleet.nodes.a.killSupervisor('SIGTERM');
      await fleet.nodes.a.startSupervisor();
      await traffic.progress();
      await traffic.finish();
    }, 180_000);

    it("leaves the release's services and programs alone when it works in a copy of their state", async () => {
      const scratch = newUser();
      const old = installOld(scratch);
      const { pid } = await old.start('job', 'sleep', '600');
      const services = old.pids();
      const home = scratch.path('backup');
      execFileSync('sh', [
        '-c',
        'until cp -a "$1" "$2"; do rm -rf "$2"; done',
        'sh',
        scratch.home,
        home,
      ]);
      const backup = installation(scratch, { home });
      expect((await backup.facts('job')).lostReason).toBe('state_copied');
      await backup.ok('rm', 'job');
      await backup.ok('down', '--close');
      expect([old.pids(), isRunning(pid), (await old.facts('job')).lifecycle]).toEqual([
        services,
        true,
        'running',
      ]);
    });
  });
}

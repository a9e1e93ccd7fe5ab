// Real reuse of pids, in a pid namespace whose next pid can be chosen.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { it } from 'vitest';
import { processPath, readProcessRecord } from '../../../src/store/process-record.js';
import { encodeRecord } from '../../../src/store/records.js';
import { describeIf } from '../../support/needs.js';
import { CLI, Scratch } from '../../support/scratch.js';

const UNSHARE = ['--user', '--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];
const NEXT_PID = '/proc/sys/kernel/ns_last_pid';

/** Longer than the resolution of start times. No real machine cycles through its pids this fast. */
const WRAP_MS = 2500;

/** Starts a pid namespace. `run` executes a line in its first process, and returns the output. */
function machine(onTestFinished) {
  const scratch = new Scratch({ env: { HOLDFAST_SUPERVISOR_SHARDS: '1' } });
  const shell = spawn('unshare', [...UNSHARE, 'bash', '--norc'], {
    env: scratch.env,
    cwd: scratch.user,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  onTestFinished(async () => {
    shell.stdin.end();
    await once(shell, 'close');
    rmSync(scratch.directory, { recursive: true, force: true });
  });
  const lines = createInterface(shell.stdout)[Symbol.asyncIterator]();
  async function run(line) {
    shell.stdin.write(`{ ${line}\n} </dev/null 2>&1; echo; echo END\n`);
    let printed = '';
    for (let next; (next = (await lines.next()).value ?? 'END') !== 'END';) printed += `${next}\n`;
    return printed.trim();
  }
  const hf = (args) => run(`'${process.execPath}' '${CLI}' ${args}`);
  return { layout: scratch.layout, run, hf };
}

const bare = ({ boot: _boot, startTicks: _ticks, ...rest }) => rest;

/** Strips the records down to what version 0.1.0 wrote on macOS. */
function keepOnlyPids(layout) {
  const strip = (path) => {
    const text = readFileSync(path, 'utf8');
    const keep = (key, value) => (key === 'boot' || key === 'startTicks' ? undefined : value);
    if (text) writeFileSync(path, JSON.stringify(JSON.parse(text), keep));
  };
  strip(layout.services);
  for (const lock of [layout.servicesLock, layout.supervisorLock])
    for (const name of readdirSync(lock).filter(Number)) strip(`${lock}/${name}`);
  for (const key of layout.storedSessions()) {
    const { keeper, child } = readProcessRecord(layout.session(key));
    const record = { keeper: bare(keeper), child: bare(child) };
    writeFileSync(processPath(layout.session(key)), encodeRecord(record));
  }
}

const works = spawnSync('unshare', [...UNSHARE, 'sh', '-c', `echo 9 >${NEXT_PID}`]).status === 0;

describeIf(works, 'a pid namespace', 'when pids are reused', () => {
  it.concurrent.for([
    ['whole records', () => {}],
    ['records that hold only pids', keepOnlyPids],
  ])(
    'unrelated processes with those pids, groups or sessions are not signalled, with %s',
    async ([, edit], { expect, onTestFinished }) => {
      const { layout, run, hf } = machine(onTestFinished);
      await hf('start --name terminal -- sleep 600');
      await hf('start --name piped --no-pty -- sleep 600');
      const { up, processes } = JSON.parse(readFileSync(layout.services, 'utf8'));
      const records = layout.storedSessions().map((key) => readProcessRecord(layout.session(key)));
      const kept = records.flatMap(({ keeper, child }) => [keeper, child]);
      const pids = [up, ...Object.values(processes), ...kept].map(({ pid }) => pid);
      await run(`kill -STOP ${pids.join(' ')}; kill -KILL ${pids.join(' ')}`);
      edit(layout);
      await sleep(WRAP_MS);
      // Each impostor leads a session with a second member. One exits, leaving that member an orphan.
      for (const pid of pids.toSorted((a, b) => a - b)) {
        const rest = pid === records[0].child.pid ? 'exit' : 'exec sleep 601';
        const member = `read go <go; sleep 601 & ${rest}`;
        const start = `[ -p go ] || mkfifo go; echo ${pid - 1} >${NEXT_PID}; setsid sh -c '${member}' >/dev/null 2>&1 & echo $!`;
        expect(await run(start)).toBe(String(pid));
      }
      await run(`echo 30000 >${NEXT_PID}; exec 5<>go; printf '\\n%.0s' ${pids.join(' ')} >&5`);
      const impostors = () => run(`pgrep -r S,R -fx 'sleep 601' | wc -l`).then(Number);
      await expect.poll(impostors).toBe(2 * pids.length - 1);

      await hf('up --detach');
      const listed = await hf('ls');
      expect(listed.match(/lost/g), listed).toHaveLength(2);
      await hf('close --force terminal piped');
      expect((await hf('ls --all')).match(/closed/g)).toHaveLength(2);
      await hf('down');
      expect(await impostors()).toBe(2 * pids.length - 1);
    },
  );

  it.concurrent(
    'services and keepers that are recorded only by their pids are still recognised',
    async ({ expect, onTestFinished }) => {
      const { layout, run, hf } = machine(onTestFinished);
      await hf('start --name kept -- cat');
      await hf(`start --name tree -c '(trap "" HUP; env -i sleep 601 &); sleep 601'`);
      await expect.poll(() => run(`pgrep -cfx 'sleep 601'`)).toBe('2');
      keepOnlyPids(layout);
      await hf('down');
      expect(await run(`pgrep -f '^holdfast |nats-server'`)).toBe('');
      await hf('send kept adopted');
      await expect.poll(() => hf('logs kept')).toBe('adopted\nadopted');
      await hf('close --force tree');
      expect(await run(`pgrep -cfx 'sleep 601'`)).toBe('0');
    },
  );
});

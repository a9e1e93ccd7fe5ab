// `tsx test/compat/make-state.ts NAME` archives a state directory from this build, with its replies.
// Never regenerate a release's archive: add a new one for each new format.
import { writeFileSync } from 'node:fs';
import { create } from 'tar';
import { toJson } from '../../src/protocol/codec.js';
import { keepersOf, kill } from '../support/processes.js';
import { Scratch } from '../support/scratch.js';
import { script, shell } from '../support/scripted.js';
import { newRepository, publish, skillFile } from '../support/workspaces.js';
import { ENV, STATES, up } from './services.js';

const name = process.argv[2];
if (!name) throw new Error('Usage: tsx test/compat/make-state.ts NAME');
const scratch = new Scratch({ env: ENV });
const { client, local } = await up(scratch);
const answers = [];

/** Records a call and its reply. `volatile` names fields that differ across machines or reboots. */
async function recordCall(method, params, volatile = []) {
  const text = toJson(await client.call(method, params));
  const result = JSON.parse(text, (key, value) => (volatile.includes(key) ? undefined : value));
  answers.push({ method, params, result });
}

async function recordTerminal({ id: sessionId, facts }, volatile = []) {
  await recordCall('session.events', { sessionId }, ['session', 'lastSeq']);
  await recordCall('terminal.read', { sessionId, format: 'raw' }, ['session']);
  await recordCall('terminal.search', { sessionId, pattern: 'e' }, volatile);
  if (!facts.pty) return recordCall('terminal.read', { sessionId, stream: 'stderr' }, volatile);
  await recordCall('terminal.screen', { sessionId, format: 'ansi' }, volatile);
  await recordCall('terminal.recording', { sessionId }, volatile);
}

const start = (params) => client.start({ profile: 'clean', cwd: '/', ...params });
const EXIT = { kind: 'exit' };

async function terminals() {
  const pipes = await start({
    ...{ command: 'echo é漢; echo errors >&2; exit 3', pty: false, until: EXIT },
    ...{ name: 'pipes', labels: { team: 'web' } },
  });
  await pipes.close();
  await pipes.call('session.archive', {});
  await recordTerminal(pipes);

  const monitors = [{ condition: { kind: 'output_contains', pattern: 'red' } }];
  const bash = await start({ shell: 'bash', name: 'shell', env: { PS1: '$ ' }, monitors });
  const exec = { command: "printf '\\033[31mred\\033[m\\n'; false", idempotencyKey: 'exec' };
  await bash.exec(exec);
  await bash.resize({ rows: 10, cols: 40 });
  await bash.call('session.rename', { title: 'A shell' });
  await bash.exec('exit 5');
  await bash.write({ text: 'exit\n', until: EXIT });
  await recordTerminal(bash);
  await recordCall('terminal.inspect', { sessionId: bash.id });
  await recordCall('terminal.exec', { sessionId: bash.id, ...exec });

  const running = await start({
    command: 'echo ready; cat',
    name: 'running',
    until: { kind: 'match', pattern: 'ready\n' },
  });
  await recordTerminal(running, ['session']);
  await (await start({ argv: ['true'], until: EXIT })).delete();
}

async function agents() {
  const workspace = await newRepository({ scratch, client });
  const { workspaceId } = workspace;
  const manifest = { name: 'notes', version: '1.0.0' };
  await publish(workspace, manifest, { 'skills/brief/SKILL.md': skillFile('brief', 'Be brief.') });
  const agent = await workspace.agent({ name: 'agent', worktree: {} });
  const { id: sessionId } = agent;
  await agent.prompt(script({ think: 'Hm.' }, shell('make', { output: 5000 }), { say: 'Made.' }));
  const [{ actionId, itemId }] = (await agent.wait()).outcome.actions;
  await agent.respond(actionId, 'allow');
  await agent.wait();
  await recordCall('session.events', { sessionId }, ['session', 'lastSeq']);
  for (const method of ['agent.toolDetails', 'agent.toolResult'])
    await recordCall(method, { sessionId, itemId }, ['session']);
  await recordCall('agent.wait', { sessionId }, ['session']);
  for (const method of ['workspace.get', 'worktree.list', 'extension.list'])
    await recordCall(method, { workspaceId }, ['state']);
}

try {
  await terminals();
  await agents();
  const { token } = await client.call('token.create', { owner: 'me', role: 'viewer' });
  await client.close();
  await local.stop();
  await Promise.all(keepersOf(scratch.home).map(kill));
  const filter = (path, stat) =>
    !/^(?:\.\/)?(?:logs|locks|reserve|spares|nats\/nats\.conf)/.test(path) && !stat.isSocket();
  await create(
    { cwd: scratch.home, file: `${STATES}${name}.tar.gz`, gzip: true, portable: true, filter },
    ['.'],
  );
  writeFileSync(`${STATES}${name}.json`, JSON.stringify({ token, answers }));
} finally {
  await client.close();
  await scratch.remove();
}

// Tests the inbox: what enters and leaves it, through restarts and nodes, in the SDK and the CLI.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect } from 'holdfast';
import { describe, expect, it, onTestFinished } from 'vitest';
import { agentsSetting, asked, newAgent, nextEvent, script, shell } from '../../support/agents.js';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { makeToken, ownGateway, revoke } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { CLI } from '../../support/scratch.js';
import {
  dataOf,
  endsUnseen,
  eventOf,
  EXIT,
  failsWith,
  PROMPT,
  seen,
} from '../../support/sessions.js';
import { slowCommand } from '../../support/slow-command.js';
import { codeBlocks } from '../docs/manual.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const outline = ({ items }) =>
  items.map(({ kind, session, node, summary }) => `${kind} ${session?.name ?? node}: ${summary}`);

const RC_FILES = { bash: 'bashrc', zsh: 'zshrc', fish: 'config/fish/config.fish' };

let owners = 0;

/** An owner with no sessions. */
async function fresh() {
  const owner = `owner${++owners}`;
  const client = await stack.connect({ owner });
  const common = { profile: 'clean', cwd: stack.scratch.user };
  const env = { HOLDFAST_NATS_URL: stack.nats.url, HOLDFAST_OWNER: owner };
  return {
    ...{ owner, client, env },
    sh: (name, command, more) => client.start({ name, command, shell: 'bash', ...common, ...more }),
    listed: async (params) => outline(await client.call('inbox.list', params)),
    cli: (args, more) => holdfast(stack.scratch, args, { env: { ...env, ...more } }),
  };
}

/** Returns a function that waits for the follower to yield an inbox that passes a check. */
function follow(client) {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const follower = client.inbox({}, { signal: controller.signal });
  return async (check) => {
    for (;;) {
      const { value } = await follower.next();
      if (check(value)) return value;
    }
  };
}

describe('the inbox', () => {
  it("lists one owner's items by urgency, and keeps an approval until it is answered", async () => {
    const [{ client, sh, listed }, stranger] = [await fresh(), await fresh()];
    await endsUnseen(sh('fine', 'true'));
    await endsUnseen(sh('broke', 'exit 3'));
    const asks = await sh('asks', 'read -s -p "Password: " a; sleep 600');
    await eventOf(asks, 'needs_input');
    const agent = await newAgent(stack, { client, name: 'coder', text: script(shell('make')) });
    await asked(agent);
    const waiting = ['approval coder: Asks to use shell', 'input asks: Needs a password'];
    const all = [...waiting, 'failure broke: Exited 3', 'finished fine: Exited 0'];
    expect(await listed()).toEqual(all);
    expect(await stranger.listed()).toEqual([]);

    const { items, revision } = await client.call('inbox.list', {});
    await stranger.client.markSeen(items);
    expect(await client.call('inbox.list', { ifChanged: revision })).toMatchObject({
      items: [],
      unchanged: true,
    });
    expect(await client.call('inbox.list', { limit: 1 })).toMatchObject({
      items: [{ detail: 'make' }],
      total: 4,
      counts: { approval: 1, input: 1, failure: 1, finished: 1 },
    });

    for (const { session } of items)
      await client.call('session.markSeen', { sessionId: session.sessionId });
    await agent.call('session.markSeen', { itemIds: [items[0].itemId] });
    expect(await listed()).toEqual(waiting);
    await asks.write({ text: 'x', enter: true, secret: true });
    await agent.respond(items[0].action.actionId, 'allow');
    await nextEvent(agent, 'completed');
    expect(await listed()).toEqual(['finished coder: Done']);
  });

  it('does not let a late mark swallow a newer result or question', async () => {
    const { client, sh, listed } = await fresh();
    const agent = await newAgent(stack, { client, name: 'coder', text: 'One' });
    const asks = await sh('asks', 'read -p "A? " a; read -p "B? " b');
    await Promise.all([nextEvent(agent, 'completed'), eventOf(asks, 'needs_input')]);
    const { items } = await client.call('inbox.list', {});
    await nextEvent(agent, 'completed', await agent.prompt('Two'));
    await asks.write('\n');
    await eventOf(asks, 'needs_input', 2);
    await client.markSeen(items);
    expect(await listed()).toEqual(['input asks: Needs input', 'finished coder: Done']);
    const newer = (await client.call('inbox.list', {})).items;
    await client.markSeen(newer);
    expect(await listed()).toEqual([]);
    expect(await dataOf(agent, 'seen')).toEqual([{ itemIds: [newer[1].itemId] }]);
  });

  it('leaves out what a caller has received, typed or closed', async () => {
    const { client, sh, listed, cli } = await fresh();
    const [waited, viaCli, typed, left] = await Promise.all(
      ['waited', 'cli', 'typed', 'left'].map((name) => sh(name, undefined, { until: PROMPT })),
    );
    const { command, finishIn } = slowCommand(stack.scratch);
    const agentRun = ['agent', 'run', 'scripted', '--name', 'ran', 'Hello'];
    const [ran, , agent] = await Promise.all([
      cli(['run', '--', 'sh', '-c', 'exit 4']),
      cli(['exec', viaCli.id, command]),
      cli(agentRun),
      waited.exec(command),
      typed.write(`${command}\n`),
      left.exec({ command, until: { kind: 'started' } }),
      finishIn(waited, viaCli, typed, left),
      sh('until', 'exit 1', { until: EXIT }),
      sh('closed', 'sleep 600').then((session) => session.close()),
      newAgent(stack, { client, text: script({ fail: 'No' }) }).then((each) => each.wait()),
    ]);
    expect([ran.status, agent.status]).toEqual([4, 0]);
    expect((await listed()).sort()).toEqual([
      'finished left: Command exited 0',
      'finished typed: Command exited 0',
    ]);
    await typed.write(' ');
    await left.exec('exit 5');
    expect(await listed()).toEqual([]);
  });

  it("lists a session's own full-screen program until someone types in it, also after a restart", async () => {
    const { client, listed, cli } = await fresh();
    const editor = await client.start({ name: 'editor', argv: ['vim', '-u', 'NONE', '-n'] });
    await expect.poll(listed).toEqual(['input editor: Needs input']);
    expect((await cli(['inbox'])).stdout).toMatch(/Needs input +holdfast attach editor\n/);
    await editor.write({ text: 'ihello world', until: { kind: 'screen', pattern: 'hello world' } });
    await editor.write({ keys: ['escape'], until: { kind: 'quiet', durationMs: 1500 } });
    await expect.poll(listed).toEqual([]);
    await editor.resize({ rows: 30, cols: 110 });
    await editor.wait({ kind: 'quiet', durationMs: 1000 });
    await stack.restartSupervisor();
    await editor.wait({ kind: 'input' });
    await editor.wait({ kind: 'quiet', durationMs: 2000 });
    expect([await listed(), await dataOf(editor, 'needs_input')]).toEqual([
      [],
      [expect.anything()],
    ]);
  });

  it('leaves out a full-screen program that has only responded to a key', async () => {
    const { sh, listed } = await fresh();
    const editor = await sh('editor', String.raw`printf '\033[?1049hA'; read a; printf B; read b`);
    await eventOf(editor, 'needs_input');
    expect(await listed()).toEqual(['input editor: Needs input']);
    await editor.write('\n');
    await eventOf(editor, 'needs_input', 2);
    expect(await listed()).toEqual([]);
  });

  it('keeps items and "seen" through a kill, for sessions that are not loaded too', async () => {
    const { owner, client, sh, listed } = await fresh();
    const inboxWhere = follow(await stack.connect({ owner, retryForMs: 0 }));
    const ended = await Promise.all(['one', 'two'].map((name) => endsUnseen(sh(name, 'exit 1'))));
    const [asks, dismissed] = await Promise.all(['asks', 'no'].map((name) => sh(name, 'read a')));
    await Promise.all([eventOf(asks, 'needs_input'), eventOf(dismissed, 'needs_input')]);
    const isUnloaded = ({ id }) =>
      existsSync(`${stack.scratch.layout.session({ sessionId: id, owner })}/summary.json`);
    await expect.poll(() => ended.every(isUnloaded)).toBe(true);
    const { items } = await inboxWhere(({ total }) => total === 4);
    await client.markSeen(items.filter(({ session }) => ['one', 'no'].includes(session.name)));
    const before = await inboxWhere(({ total }) => total === 2);

    await stack.killSupervisor();
    expect((await inboxWhere(({ incomplete }) => incomplete)).items).toEqual(before.items);
    await stack.startSupervisor();
    expect((await inboxWhere(({ incomplete }) => !incomplete)).items).toEqual(before.items);
    expect(await listed()).toEqual(['input asks: Needs input', 'failure two: Exited 1']);
    expect(isUnloaded(ended[1])).toBe(true);
    await ended[1].delete();
    await inboxWhere(({ total }) => total === 1);
  });

  it('is followed through a gateway, where a viewer or a link changes nothing', async () => {
    const { owner, sh, listed } = await fresh();
    const { url } = await ownGateway(stack);
    const connectWith = async (token) => {
      const connected = await connect({ url, token, config: '/dev/null' });
      onTestFinished(() => connected.close());
      return connected;
    };
    const token = await makeToken(stack, { owner, role: 'viewer' });
    const viewer = await connectWith(token);
    const inboxWhere = follow(viewer);
    await inboxWhere(({ total }) => total === 0);
    const { id: sessionId } = await sh('broke', 'exit 1');
    const { items } = await inboxWhere(({ total }) => total === 1);
    await viewer.call('terminal.wait', { sessionId, until: EXIT });
    await failsWith(viewer.markSeen(items), 'forbidden');
    const link = await makeToken(stack, { owner, role: 'operator', sessionId });
    await failsWith((await connectWith(link)).markSeen(items), 'forbidden');
    expect(await listed()).toEqual(['failure broke: Exited 1']);
    await (await connectWith(await makeToken(stack, { owner, role: 'approver' }))).markSeen(items);
    await inboxWhere(({ total }) => total === 0);
    await revoke(stack, token);
    await failsWith(inboxWhere(Boolean), 'unauthenticated');
  });

  it('covers every node, reports a silent one, and then the sessions lost with it', async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    const { client } = fleet;
    const inboxWhere = follow(client);
    for (const node of ['a', 'b']) await endsUnseen(fleet.sh('exit 1', { node, name: node }));
    const far = await fleet.sh('sleep 600', { node: 'b', name: 'far' });
    const both = await inboxWhere(({ total }) => total === 2);
    expect(outline(both)).toEqual(['failure b: Exited 1', 'failure a: Exited 1']);
    await client.markSeen(both.items.slice(0, 1));
    await fleet.copied(far);

    await fleet.killMachine('b');
    const partial = await inboxWhere(({ counts }) => counts.node);
    expect(outline(partial)).toEqual(['node b: Unreachable', 'failure a: Exited 1']);
    expect(partial.incomplete).toBe(true);
    await client.call('node.forget', { node: 'b' });
    const lost = await inboxWhere(({ counts }) => counts.failure === 2);
    expect(outline(lost)).toEqual(['failure far: Lost', 'failure a: Exited 1']);
    expect(await (await fleet.connect({ owner: 'other' })).call('inbox.list', {})).toMatchObject({
      total: 0,
    });
    await client.markSeen(lost.items);
    expect((await inboxWhere(({ total }) => total === 0)).incomplete).toBeUndefined();
  });
});

describe('holdfast inbox', () => {
  it("shows how to answer, escapes programs' text, counts, and marks", async () => {
    const { client, sh, cli } = await fresh();
    const broke = await endsUnseen(sh(undefined, 'exit 3', { title: 'a\x1b]0;b\x07' }));
    const asks = await sh('asks', 'read -p "Sure? " a');
    const text = script(shell('make\x1b[2J\nall'));
    await Promise.all([
      eventOf(asks, 'needs_input'),
      newAgent(stack, { client, name: 'coder', text }).then(asked),
    ]);
    const rows = (await cli(['inbox'])).stdout.trim().split('\n');
    expect(rows.slice(1).map((row) => row.split(/ {2,}/).toSpliced(1, 1))).toEqual([
      ['coder', String.raw`Asks to use shell: make\x1b[2J all`, 'holdfast agent actions coder'],
      ['asks', 'Needs input: Sure?', 'holdfast send asks --answer TEXT'],
      [String.raw`a\x1b]0;b\x07`, 'Exited 3', `holdfast logs ${broke.id.slice(0, 13)}`],
    ]);
    const count = ['inbox', '--count', '--timeout', '1m'];
    expect((await cli(count, { HOLDFAST_SESSION: asks.id })).stdout).toBe('2\n');
    expect((await cli(['inbox', '--seen'])).stdout).toBe('Marked 1 item as seen.\n');
    expect((await cli([...count, '--kind', 'input,failure'])).stdout).toBe('1\n');
    await cli(['inbox', '--seen', 'asks', 'coder']);
    expect(outline(JSON.parse((await cli(['inbox', '--json'])).stdout))).toEqual([
      'approval coder: Asks to use shell',
    ]);
    expect(await cli(['inbox', '--seen', '--kind', 'approval'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('until they are answered'),
    });
  });

  it('counts silently, and starts nothing, while the services are down or hung', async () => {
    const silent = { status: 1, stdout: '', stderr: '' };
    const scratch = ownScratch();
    expect(await holdfast(scratch, ['inbox', '--count', '--timeout', '1m'])).toMatchObject(silent);
    expect(existsSync(scratch.home)).toBe(false);
    const { cli } = await fresh();
    stack.supervisor.kill('SIGSTOP');
    onTestFinished(() => void stack.supervisor.kill('SIGCONT'));
    expect(await cli(['inbox', '--count'])).toMatchObject(silent);
  });

  describeWith(['bash', 'zsh', 'fish'], "the manual's prompts", () => {
    const blocks = codeBlocks('docs/guides/inbox.md', 'bash', 'zsh', 'fish');

    it.each(['bash', 'zsh', 'fish'])('show the count in %s', async (name) => {
      const { env, sh } = await fresh();
      const bin = stack.scratch.path(`bin-${name}`);
      mkdirSync(bin);
      symlinkSync(CLI, `${bin}/holdfast`);
      for (const code of [1, 2, 3]) await endsUnseen(sh(undefined, `exit ${code}`));
      const { source } = blocks.find((block) => block.source.includes(`# ~/.${RC_FILES[name]}`));
      // The machine may be too busy for the default timeout.
      writeFileSync(`${bin}/rc`, source.replace('--count', '--count --timeout 1m'));
      const session = await stack.shell(name, {
        env: { ...env, PATH: `${bin}:${process.env.PATH}` },
        until: PROMPT,
      });
      await session.write(`source ${bin}/rc\n`);
      await seen(session, '[3] ');
      await session.close();
    });
  });
});

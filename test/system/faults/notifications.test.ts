// Notifications through the death of supervisors, gateways, nodes, NATS and the receiver.
import { request } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { agentsSetting, asked, newAgent, ran, script, shell } from '../../support/agents.js';
import { ownStack } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { ownGateway } from '../../support/gateway.js';
import { eventually, isRunning } from '../../support/processes.js';
import { Receiver } from '../../support/receiver.js';
import { eventOf } from '../../support/sessions.js';

function ownReceiver() {
  const receiver = new Receiver();
  onTestFinished(() => receiver.stop());
  return receiver.start();
}

const statusOf = async ({ client }) => (await client.call('notify.list')).entries;

it('delivers everything, with the supervisor killed and the receiver down in between', async () => {
  const receiver = await ownReceiver();
  const stack = await ownStack({ settings: { SUPERVISOR_SHARDS: 1, AGENTS: agentsSetting() } });
  const restartWith = (...entries) => {
    stack.scratch.env.HOLDFAST_NOTIFY = JSON.stringify(entries);
    stack.scratch.env.HOLDFAST_GATEWAY_PUBLIC_URL = 'https://holdfast.test/';
    return stack.restartSupervisor();
  };
  const mine = receiver.entry('mine', { buttons: true });
  const yours = receiver.entry('yours', { owner: 'you' });

  await eventOf(await stack.sh('exit 1', { name: 'history' }), 'exited');
  const { streams } = await stack.raw.jetstreamManager();
  await expect(streams.info('KV_HOLDFAST_NOTIFY')).rejects.toThrow('stream not found');
  await restartWith(mine, yours);
  await receiver.next('mine', await stack.sh('exit 1', { name: 'before' }));

  await receiver.stop();
  const seen = await stack.sh('exit 1', { name: 'seen-since' });
  await eventually('a failed attempt', async () => (await statusOf(stack))[0].state === 'failing');
  await seen.call('session.markSeen');
  const you = await stack.connect({ owner: 'you' });
  const theirs = await you.start({ argv: ['false'], cwd: stack.scratch.user });
  const orphan = await stack.sh('exec sleep 600', { name: 'ends-unsupervised' });
  const agent = await newAgent(stack, { name: 'asks' });
  await asked(agent, await agent.prompt(script(shell('make'))));
  await stack.killSupervisor();
  process.kill(orphan.facts.pid, 'SIGKILL');
  await eventually('the program to end', () => !isRunning(orphan.facts.pid));
  await stack.nats.kill();
  await stack.startNats();

  // The next run is killed too, after the receiver has a message but before it has replied.
  receiver.reply = ({ path }) => (path === '/mine' ? undefined : 503);
  await receiver.start();
  await restartWith(yours, { ...mine, details: true });
  const unanswered = await eventually('an attempt', () =>
    receiver.requests.find(({ status }) => !status),
  );
  await stack.killSupervisor();
  receiver.reply = () => 200;
  await restartWith(mine, yours);

  const { buttons, link } = await receiver.next('mine', agent);
  for (const session of [seen, orphan]) await receiver.next('mine', session);
  await receiver.next('yours', theirs);
  await receiver.next('mine', await stack.sh('exit 1', { name: 'after' }));
  const names = receiver.accepted('mine').map(({ session }) => session.name);
  expect(names.sort()).toEqual(['after', 'asks', 'before', 'ends-unsupervised', 'seen-since']);
  expect(receiver.accepted('mine').map(({ id }) => id)).toContain(unanswered.headers['webhook-id']);
  expect(receiver.accepted('yours').map(({ session }) => session.sessionId)).toEqual([theirs.id]);
  expect(link).toBe(`https://holdfast.test/#/sessions/${agent.id}`);
  expect(buttons[0].url).toBe('https://holdfast.test/answer');

  // The button works after another restart, on a gateway that did not exist when it was sent.
  await stack.restartSupervisor();
  const gateway = await ownGateway(stack);
  const status = await new Promise((resolve, reject) => {
    const options = { method: 'POST', headers: { host: 'holdfast.test' }, agent: false };
    request(`${gateway.url}/answer`, options, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end(buttons[0].body);
  });
  expect(status).toBe(200);
  await expect.poll(() => ran(agent)).toMatchObject([{ command: 'make' }]);

  await (await stack.raw.jetstreamManager()).streams.delete('KV_HOLDFAST_NOTIFY');
  await receiver.next('mine', await stack.sh('exit 1', { name: 'after-a-wipe' }));
}, 240_000);

it('gives one id and one delivery in a fleet, and announces a lost node once', async () => {
  const receiver = await ownReceiver();
  const shared = receiver.entry('shared');
  const notify = (...entries) => ({ NOTIFY: JSON.stringify(entries) });
  const fleet = await ownFleet({ a: notify(shared) }, { settings: QUICK });
  await eventually('a to deliver', async () => (await statusOf(fleet))[0].state === 'delivering');
  await Promise.all([
    fleet.add('b', notify(receiver.entry('only-b'), shared)),
    fleet.add('c', notify(shared, receiver.entry('only-a', { node: 'a' }))),
  ]);
  for (const node of ['b', 'c']) await fleet.until(node, 'up');

  for (const node of ['a', 'b', 'c']) {
    const session = await fleet.sh('exit 1', { node });
    const [one, other] = [
      await receiver.next('shared', session),
      await receiver.next('only-b', session),
    ];
    expect([one.node, one.id]).toEqual([node, other.id]);
  }
  const { entries } = await fleet.client.call('notify.test');
  expect(entries.map(({ node, error }) => [node, error]).sort()).toEqual([
    ['a', undefined],
    ['b', undefined],
  ]);

  // A kill can repeat the last message, so each kill comes after one that is left out of the count.
  const flush = async () => {
    const session = await fleet.sh('exit 1', { node: 'c', labels: { last: 'yes' } });
    for (const name of ['shared', 'only-b']) await receiver.next(name, session);
  };
  await flush();

  // The lost node is the one that delivered the shared entry.
  const running = await fleet.sh('sleep 600', { node: 'a' });
  await fleet.copied(running);
  await fleet.killMachine('a');
  const lossAt = (name) =>
    eventually(
      'the loss',
      () => receiver.accepted(name).find(({ kind }) => kind === 'node'),
      60_000,
    );
  expect(await lossAt('shared')).toMatchObject({
    title: 'Node a: Unreachable',
    id: (await lossAt('only-b')).id,
  });
  await flush();
  await fleet.nodes.b.restartSupervisor();
  await fleet.until('a', 'unreachable');
  await flush();
  await fleet.client.call('node.forget', { node: 'a' });
  for (const name of ['shared', 'only-b']) {
    await receiver.next(name, running, 'failure');
    const ids = receiver
      .accepted(name)
      .flatMap(({ id, session }) => (session?.labels.last ? [] : id));
    expect(ids).toEqual([...new Set(ids)]);
    expect(
      receiver.accepted(name).filter(({ kind, node }) => kind === 'node' && node === 'a'),
    ).toHaveLength(1);
  }
  expect(receiver.accepted('only-a')).toEqual([]);
}, 240_000);

import { mkdirSync, readFileSync, readSync, writeSync, fstatSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { anonymousPipes, closePipes, namedPipes } from '../../../src/keeper/daemon/make-pipes.js';
import { KeeperConnection } from '../../../src/keeper/client/connection.js';
import { readProcessRecord } from '../../../src/store/process-record.js';
import { spawnDaemon } from '../../../src/system/daemon.js';
import { ownScratch } from '../../support/fixtures.js';
import { inDirectory } from '../../support/directories.js';
import { eventually, keepersOf } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { failsWith } from '../../support/sessions.js';

const session = `term_${'0'.repeat(32)}`;

async function keeperWithCat() {
  const { layout, env, home } = ownScratch();
  layout.create();
  const directory = layout.session({ sessionId: session, owner: 'me' });
  mkdirSync(directory);
  const ready = spawnDaemon([`${ROOT}dist/keeper.js`, 'k', 'pipes', 'b', '2'], {
    cwd: home,
    env,
    log: layout.keeperLog,
  });
  await new Promise((resolve) => ready.once('data', resolve));
  ready.destroy();
  const connect = async () => {
    const client = await KeeperConnection.connect(
      layout.keeperSocket('k'),
      () => {},
      () => {},
    );
    onTestFinished(() => void client.socket.destroy());
    return client;
  };
  const program = { file: 'cat', args: [], env, cwd: '/', rows: 1, cols: 1 };
  const spawn = { type: 'spawn', session, folder: directory, program, keepBytes: 1 << 20 };
  const client = await connect();
  await client.request(spawn);
  const output = async () => {
    await eventually('the exit', () => readProcessRecord(directory).exit);
    return readFileSync(`${directory}/stdout.0`, 'utf8');
  };
  return { client, connect, spawn, output, home };
}

const write = (op, text, more) => ({
  type: 'write',
  session,
  op,
  parts: [Buffer.from(text)],
  queueLimit: 100,
  ...more,
});

describe('a keeper', () => {
  it('runs a repeated spawn or write only once, and reports the operations that it rejected', async () => {
    const { client, spawn, output } = await keeperWithCat();
    await failsWith(client.request(spawn), 'already_spawned');
    await Promise.all([client.request(write(1, 'a')), client.request(write(1, 'a'))]);
    await failsWith(client.request(write(2, 'x'.repeat(101))), 'queue_full');
    expect((await client.request({ type: 'attach', session })).child).toMatchObject({
      lastOp: 2,
      refusedOps: [2],
    });
    await client.request(write(3, 'b', { eof: true }));
    expect(await output()).toBe('ab');
  });

  it('fences off an earlier connection once another has attached', async () => {
    const { client, connect, output } = await keeperWithCat();
    const successor = await connect();
    await successor.request({ type: 'attach', session });
    await failsWith(client.request(write(1, 'stale')), 'not_attached');
    await successor.request(write(1, 'fresh', { eof: true }));
    expect(await output()).toBe('fresh');
  });

  it('sends its kind and build first, and survives unknown requests and invalid frames', async () => {
    const { client, connect, output } = await keeperWithCat();
    expect(client.hello).toEqual({ kind: 'pipes', build: 'b' });
    await failsWith(client.request({ type: 'from_a_later_version', session }), 'unknown_request');
    const other = await connect();
    other.socket.write('GET / HTTP/1.0\r\n\r\n');
    await eventually('the connection to end', () => other.closed);
    await client.request(write(1, 'still here', { eof: true, laterField: 1 }));
    expect(await output()).toBe('still here');
  });

  it('exits once it has neither a child nor a supervisor', async () => {
    const { client, output, home } = await keeperWithCat();
    await client.request(write(1, 'x', { eof: true }));
    await output();
    expect(keepersOf(home)).toHaveLength(1);
    client.socket.destroy();
    await eventually('the keeper to end', () => keepersOf(home).length === 0);
  });
});

describe('pipes', () => {
  it.each([anonymousPipes, namedPipes])('from $name are three real FIFOs', (make) =>
    inDirectory(async (directory) => {
      const pipes = await make(directory);
      for (const [name, pipe] of Object.entries(pipes)) writeSync(pipe.write, name);
      for (const [name, { read }] of Object.entries(pipes)) {
        const buffer = Buffer.alloc(100);
        expect([
          fstatSync(read).isFIFO(),
          buffer.toString('utf8', 0, readSync(read, buffer)),
        ]).toEqual([true, name]);
      }
      closePipes(pipes);
    }),
  );
});

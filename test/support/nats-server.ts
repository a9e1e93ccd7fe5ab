// A real NATS server on a free loopback port, which a test can kill and start again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../src/local/private-nats.js';
import { listensOn } from '../../src/system/listening-socket.js';
import { eventually } from './processes.js';
import { NATS_SERVER } from './scratch.js';

export async function endProcess(child, signal = 'SIGKILL') {
  if (!child || child.exitCode !== null || child.signalCode) return;
  child.kill(signal);
  await once(child, 'exit');
}

export class NatsServer {
  log = '';

  constructor(directory, config = '') {
    this.directory = directory;
    this.config = config;
  }

  get url() {
    return `nats://127.0.0.1:${this.port}`;
  }

  async start({ jetStream = true } = {}) {
    this.port ??= await freePort();
    mkdirSync(this.directory, { recursive: true });
    const storage = jetStream ? 'jetstream { store_dir: "." }' : '';
    writeFileSync(
      join(this.directory, 'nats.conf'),
      `listen: "127.0.0.1:${this.port}"\n${storage}\n${this.config}`,
    );
    this.child = spawn(NATS_SERVER, ['-c', 'nats.conf'], {
      cwd: this.directory,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.child.stderr.on('data', (text) => (this.log += text));
    await eventually('NATS to listen', () => listensOn(this.child.pid, this.port));
    return this;
  }

  /**
   * Needs a `monitorPort`. Also waits for snapshot transfers, during which a replica can report
   * `current`.
   */
  caughtUp() {
    const poll = async () => {
      const response = await fetch(`http://127.0.0.1:${this.monitorPort}/healthz`);
      return (await response.json()).status === 'ok' || sleep(100);
    };
    return eventually('NATS to be healthy', () => poll().catch(() => sleep(100)), 90_000);
  }

  kill() {
    return endProcess(this.child);
  }
}

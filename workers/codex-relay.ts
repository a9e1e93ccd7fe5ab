#!/usr/bin/env node
// The program that codex-acp starts in place of Codex, and that Codex runs as Holdfast's hooks. It runs
// beside the agent, in its sandbox if it has one. See src/agent/adapters/codex/relay.ts.
import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir } from 'node:os';
import { dirname } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { runHook, type RelaySettings } from '../src/agent/adapters/codex/hooks.js';
import { Relay, type Message } from '../src/agent/adapters/codex/relay.js';
import { readArguments } from '../src/system/process-identity.js';

const [, path = '', ...args] = process.argv;
const settings: RelaySettings = JSON.parse(readFileSync(`${dirname(path)}/relay.json`, 'utf8'));

/** The Codex that codex-acp, our parent, would have started: the user's choice, or its own dependency. */
function findCodex(): [file: string, ...args: string[]] {
  if (settings.given.CODEX_PATH) return [settings.given.CODEX_PATH];
  const args = readArguments(process.ppid) ?? [];
  // `ps` joins the script to any argument that follows it and is no option.
  const words = [...args, ...args.slice(1).flatMap((arg) => arg.split(' '))];
  const script = words.slice(1).find((word) => existsSync(word));
  // A codex-acp that is one executable has no dependencies.
  if (!script) return ['codex'];
  return [
    process.execPath,
    createRequire(realpathSync(script)).resolve('@openai/codex/bin/codex.js'),
  ];
}

function hasExecRules(): boolean {
  const home = process.env.CODEX_HOME || `${homedir()}/.codex`;
  return [home, '/etc/codex', ...settings.projectDirs.map((dir) => `${dir}/.codex`)].some(
    (dir) => existsSync(`${dir}/rules`) && readdirSync(`${dir}/rules`).length > 0,
  );
}

/** Only a line feed ends a message: `readline` would also split one at a U+2028 in its text. */
async function* messagesOf(stream: Readable): AsyncGenerator<Message> {
  let rest = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines: string[] = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) if (line.startsWith('{')) yield JSON.parse(line);
  }
}

/** Resolves when the stream has taken it, so that a slow reader holds up the writer. */
function send(stream: Writable, message: object): Promise<unknown> {
  return new Promise((done) => stream.write(`${JSON.stringify(message)}\n`, done));
}

async function runRelay(): Promise<void> {
  const [file, ...before] = findCodex();
  const login = settings.keepsNoLogin ? ['-c', 'cli_auth_credentials_store="ephemeral"'] : [];
  const { CODEX_PATH, CODEX_CONFIG, INITIAL_AGENT_MODE } = settings.given;
  const server = spawn(file, [...before, ...args, ...login], {
    stdio: ['pipe', 'pipe', 'inherit'],
    // A codex-acp that one of Codex's commands starts is not this session's.
    env: {
      ...process.env,
      ...{ CODEX_PATH, CODEX_CONFIG, INITIAL_AGENT_MODE },
      HOLDFAST_CODEX_NODE: process.execPath,
    },
  });
  const exited = new Promise<number | null>((done) => server.on('close', done));
  // The server's exit says what went wrong.
  server.stdin.on('error', () => {});
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'] as const)
    process.on(signal, () => server.kill(signal));

  const calls = new Map<Message['id'], (answer: Message) => void>();
  let lastCall = 0;
  const relay = new Relay({
    ...{ settings, path, hasExecRules, shell: process.env.SHELL },
    tempDirs: ['/tmp', tmpdir()],
    exists: existsSync,
    async call(method, params) {
      const id = `holdfast-${++lastCall}`;
      const answer = new Promise<Message>((done) => calls.set(id, done));
      await send(server.stdin, { id, method, params });
      const { result = {}, error } = await answer;
      calls.delete(id);
      if (error) throw new Error(error.message);
      return result;
    },
  });

  async function passRequests(): Promise<void> {
    for await (const message of messagesOf(process.stdin)) {
      await relay.toServer(message).then(
        (changed) => send(server.stdin, changed),
        (error: Error) =>
          send(process.stdout, {
            id: message.id,
            error: { code: -32_600, message: error.message },
          }),
      );
    }
    server.stdin.end();
  }

  void passRequests();
  for await (const message of messagesOf(server.stdout)) {
    const own = message.method === undefined && calls.get(message.id);
    if (own) own(message);
    else await send(process.stdout, relay.toClient(message));
  }
  process.exit((await exited) ?? 1);
}

if (args[0] === 'hook') {
  // Codex gives a hook its input in this form.
  const input = (await json(process.stdin)) as Parameters<typeof runHook>[1];
  console.log(JSON.stringify(runHook(args[1] ?? '', input, settings)));
} else await runRelay();

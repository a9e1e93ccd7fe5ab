#!/usr/bin/env node
// The program that codex-acp starts in place of Codex, and that Codex runs for Holdfast's hooks. It
// runs next to the agent, inside its sandbox if it has one. See src/agent/adapters/codex/relay.ts.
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

/**
 * Finds the Codex that the parent codex-acp would have started: the user's choice, or its own
 * dependency.
 */
function findCodex(): [file: string, ...args: string[]] {
  if (settings.given.CODEX_PATH) return [settings.given.CODEX_PATH];
  const args = readArguments(process.ppid) ?? [];
  // `ps` joins the script to any argument that follows it and is no option.
  const words = [...args, ...args.slice(1).flatMap((arg) => arg.split(' '))];
  const script = words.slice(1).find((word) => existsSync(word));
  // A single-executable codex-acp has no dependencies, so use the Codex on the PATH.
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

/** Splits only at line feeds. `readline` would also split a message at a U+2028 in its text. */
async function* messagesOf(stream: Readable): AsyncGenerator<Message> {
  let rest = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines: string[] = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) if (line.startsWith('{')) yield JSON.parse(line);
  }
}

/** Resolves once the message is flushed, which applies backpressure to the writer. */
function send(stream: Writable, message: object): Promise<unknown> {
  return new Promise((done) => stream.write(`${JSON.stringify(message)}\n`, done));
}

async function runRelay(): Promise<void> {
  const [file, ...leadingArgs] = findCodex();
  const login = settings.keepsNoLogin ? ['-c', 'cli_auth_credentials_store="ephemeral"'] : [];
  const { CODEX_PATH, CODEX_CONFIG, INITIAL_AGENT_MODE } = settings.given;
  const server = spawn(file, [...leadingArgs, ...args, ...login], {
    stdio: ['pipe', 'pipe', 'inherit'],
    // Restore the user's variables, so that a nested codex-acp does not use this session's relay.
    env: {
      ...process.env,
      CODEX_PATH,
      CODEX_CONFIG,
      INITIAL_AGENT_MODE,
      HOLDFAST_CODEX_NODE: process.execPath,
    },
  });
  const exited = new Promise<number | null>((done) => server.on('close', done));
  // A failed write means that the server has exited, and its exit code reports why.
  server.stdin.on('error', () => {});
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'] as const)
    process.on(signal, () => server.kill(signal));

  const calls = new Map<Message['id'], (reply: Message) => void>();
  let lastCall = 0;
  const relay = new Relay({
    settings,
    path,
    hasExecRules,
    shell: process.env.SHELL,
    tempDirs: ['/tmp', tmpdir()],
    exists: existsSync,
    async call(method, params) {
      const id = `holdfast-${++lastCall}`;
      const reply = new Promise<Message>((done) => calls.set(id, done));
      await send(server.stdin, { id, method, params });
      const { result = {}, error } = await reply;
      calls.delete(id);
      if (error) throw new Error(error.message);
      return result;
    },
  });

  async function forwardRequests(): Promise<void> {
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

  void forwardRequests();
  for await (const message of messagesOf(server.stdout)) {
    const resolveOwnCall = message.method === undefined && calls.get(message.id);
    if (resolveOwnCall) resolveOwnCall(message);
    else await send(process.stdout, relay.toClient(message));
  }
  process.exit((await exited) ?? 1);
}

if (args[0] === 'hook') {
  // Codex passes a hook its input in this shape.
  const input = (await json(process.stdin)) as Parameters<typeof runHook>[1];
  console.log(JSON.stringify(runHook(args[1] ?? '', input, settings)));
} else await runRelay();

// Runs a real gateway process for a stack, with minimal clients that share no code with the product.
import { spawn } from 'node:child_process';
import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { endProcess } from './nats-server.js';
import { eventually } from './processes.js';
import { SERVICE_CLI } from './scratch.js';
import { OWNER } from './stack.js';

export class Gateway {
  log = '';
  /** Sent with every request. */
  headers = {};
  #sockets = [];

  /** `env` extends the stack's environment. */
  async start(stack, env = {}) {
    const child = (this.child = spawn(
      process.execPath,
      [SERVICE_CLI, 'gateway', '--nats', stack.nats.url],
      {
        env: { ...stack.scratch.env, ...env },
        stdio: ['ignore', 'ignore', 'pipe'],
      },
    ));
    const from = this.log.length;
    child.stderr.on('data', (text) => (this.log += text));
    this.url = await eventually('the gateway', () => {
      if (child.exitCode !== null) throw new Error(`The gateway exited: ${this.log}`);
      return /"url":"([^"]+)"/.exec(this.log.slice(from))?.[1];
    });
    return this;
  }

  kill(signal) {
    return endProcess(this.child, signal);
  }

  async stop() {
    for (const socket of this.#sockets) socket.ws.terminate();
    await this.kill();
    expect(this.log).not.toMatch(/"level":"error"|Warning|hf_\w+_/);
  }

  fetch(path, token, { headers, ...options } = {}) {
    const authorization = token && { authorization: `Bearer ${token}` };
    return fetch(this.url + path, {
      ...options,
      headers: { ...this.headers, ...authorization, ...headers },
    });
  }

  /** Returns the reply with its HTTP status. */
  async post(token, method, params = {}, headers) {
    const body =
      typeof params === 'string' || params instanceof Uint8Array ? params : JSON.stringify(params);
    const response = await this.fetch(`/v1/${method}`, token, { method: 'POST', body, headers });
    return { status: response.status, ...(await response.json()) };
  }

  async metric(token, name) {
    const text = await (await this.fetch('/metrics', token)).text();
    return Number(new RegExp(`^holdfast_${name}(?:{[^}]*})? (\\S+)`, 'm').exec(text)[1]);
  }

  /** Opens a WebSocket and waits for the challenge. */
  async socket(options) {
    const socket = new PlainSocket(this.url, options);
    this.#sockets.push(socket);
    socket.nonce = (await socket.event('connect.challenge')).nonce;
    return socket;
  }

  async connected(token, device) {
    const socket = await this.socket();
    const params = connectParams(token);
    socket.hello = await socket.ok('connect', {
      ...params,
      device: device?.prove(params, socket.nonce),
    });
    return socket;
  }
}

export function sharedGateway(stack, env) {
  const gateway = new Gateway();
  beforeAll(async () => {
    await gateway.start(stack, env);
    gateway.token = await makeToken(stack);
  });
  afterAll(() => gateway.stop());
  return gateway;
}

export function ownGateway(stack, env) {
  const gateway = new Gateway();
  onTestFinished(() => gateway.stop());
  return gateway.start(stack, env);
}

export async function makeToken(stack, params) {
  return (await stack.client.call('token.create', { owner: OWNER, ...params })).token;
}

export function revoke(stack, token) {
  return stack.client.call('token.revoke', { tokenId: token.split('_')[1] });
}

export function connectParams(token) {
  const client = {
    id: 'test',
    version: '1',
    platform: ' Linux ',
    mode: 'cli',
    deviceFamily: 'Desk',
  };
  return {
    minProtocol: 3,
    maxProtocol: 3,
    client,
    role: 'operator',
    scopes: ['a', 'b'],
    auth: { token },
  };
}

export class Device {
  #keys = generateKeyPairSync('ed25519');
  publicKey = this.#keys.publicKey.export({ format: 'jwk' }).x;
  id = createHash('sha256').update(Buffer.from(this.publicKey, 'base64url')).digest('hex');

  prove({ auth }, nonce, { version = 'v2', signedAt = Date.now() } = {}) {
    const text = `${version}|${this.id}|test|cli|operator|a,b|${signedAt}|${auth.token}|${nonce}`;
    const signed = Buffer.from(version === 'v3' ? `${text}|linux|desk` : text);
    const signature = sign(null, signed, this.#keys.privateKey).toString('base64url');
    return { id: this.id, publicKey: this.publicKey, signature, signedAt, nonce };
  }
}

class PlainSocket {
  frames = [];
  #changes = new EventEmitter().setMaxListeners(0);
  #lastId = 0;

  constructor(url, options) {
    this.ws = new WebSocket(url.replace('http', 'ws'), options);
    this.ws.on('message', (data) => {
      this.frames.push(JSON.parse(data));
      this.#changes.emit('change');
    });
    this.ws.on('error', (error) => (this.error = error));
    /** Resolves with the close code. */
    this.closed = new Promise((resolve) => this.ws.on('close', resolve)).then((code) => {
      this.code = code;
      this.#changes.emit('change');
      return code;
    });
  }

  /** Resolves with the first truthy value. */
  async until(check) {
    for (let found; ; await once(this.#changes, 'change')) {
      if ((found = check())) return found;
      if (this.code) throw this.error ?? new Error(`The socket closed with ${this.code}`);
    }
  }

  response(id) {
    return this.until(() =>
      this.frames.findLast((frame) => frame.type === 'res' && frame.id === id),
    );
  }

  request(method, params) {
    const id = `r${++this.#lastId}`;
    this.ws.send(JSON.stringify({ type: 'req', id, method, params }));
    return this.response(id);
  }

  async ok(method, params) {
    const { error, payload } = await this.request(method, params);
    expect(error).toBeUndefined();
    return payload;
  }

  async errorCode(method, params) {
    return (await this.request(method, params)).error?.code;
  }

  events(name, sessionId) {
    return this.frames
      .filter(
        ({ event, payload }) => event === name && (!sessionId || payload.sessionId === sessionId),
      )
      .map(({ payload }) => payload);
  }

  event(name, sessionId) {
    return this.until(() => this.events(name, sessionId)[0]);
  }

  ptyText(sessionId) {
    return this.events('pty.output', sessionId)
      .map(({ data }) => data)
      .join('');
  }

  sees(sessionId, text) {
    return this.until(() => this.ptyText(sessionId).includes(text));
  }

  async close() {
    this.ws.close(1000);
    await this.closed;
  }
}

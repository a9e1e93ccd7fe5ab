// NATS authentication: an owner's user on the private server, and Holdfast itself on an external
// server.
import { writeFileSync } from 'node:fs';
import { connect } from 'holdfast';
import { connect as connectNats, nkeys } from 'nats';
import { describe, expect, it, onTestFinished } from 'vitest';
import { makeCertificate } from '../../support/certificate.js';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { NatsServer } from '../../support/nats-server.js';
import { describeWith } from '../../support/needs.js';
import { failsWith, outputOf, textOf } from '../../support/sessions.js';

async function clientOf(options) {
  const client = await connect({ config: '/dev/null', ...options });
  onTestFinished(() => client.close());
  return client;
}

describe("an owner's NATS user", () => {
  async function addUser(scratch, owner) {
    return (await holdfast(scratch, ['nats', 'user', 'add', owner])).stdout.trim();
  }

  it("cannot command, read or subscribe to another owner's sessions", async () => {
    const scratch = ownScratch();
    const [one, two] = [await addUser(scratch, 'one'), new URL(await addUser(scratch, 'two'))];
    const victim = await (
      await clientOf({ nats: one })
    ).start({ argv: ['cat'], pty: false, name: 'private' });
    const nats = await connectNats({
      servers: two.host,
      user: two.username,
      pass: two.password,
      inboxPrefix: 'holdfast.inbox.two',
    });
    onTestFinished(() => nats.close());
    const received = [];
    const listen = (subject) =>
      new Promise((resolve) =>
        nats.subscribe(subject, {
          callback: (error, message) =>
            error ? resolve(error.code) : received.push(message.subject),
        }),
      );

    const others = ['out', 'evt', 'cmd', 'inbox'].flatMap((tree) => [
      `holdfast.${tree}.one.>`,
      `holdfast.${tree}.*.>`,
    ]);
    for (const subject of [
      ...others,
      '>',
      '_INBOX.>',
      'holdfast.node.>',
      'holdfast.admin.>',
      '$KV.>',
      '$JS.>',
      '$SYS.>',
    ])
      expect(await listen(subject), subject).toBe('PERMISSIONS_VIOLATION');
    for (const subject of ['holdfast.out.two.*', 'holdfast.evt.two.*.>']) void listen(subject);

    const inboxMessages = [];
    const inbox = nats.subscribe('holdfast.inbox.two.>', {
      callback: (_, message) => inboxMessages.push(message.string()),
    });
    await nats.flush();
    expect(
      (await holdfast(scratch, ['token', 'create', '--owner', 'two', '--role', 'admin'])).stdout,
    ).toMatch(/^hf_/);
    await inbox.drain();
    expect(inboxMessages).toEqual([]);

    const write = JSON.stringify({ sessionId: victim.id, text: 'intruder' });
    for (const subject of [
      ...['any', victim.id].map((target) => `holdfast.cmd.one.${target}.terminal.write`),
      ...[
        `holdfast.out.one.${victim.id}`,
        `holdfast.evt.one.${victim.id}.exited`,
        'holdfast.inbox.one.resumed',
      ],
      ...['holdfast.admin.token.create', 'holdfast.node.any.one.terminal.write', '_INBOX.x'],
      ...[
        '$JS.API.STREAM.MSG.GET.HOLDFAST_EVENTS',
        '$KV.HOLDFAST_TOKENS.x',
        '$SYS.REQ.SERVER.PING',
      ],
    ])
      await expect(nats.request(subject, write), subject).rejects.toMatchObject({
        code: 'PERMISSIONS_VIOLATION',
      });

    const ask = async (path, params) =>
      (
        await nats.request(`holdfast.cmd.two.${path}`, JSON.stringify(params), { timeout: 30_000 })
      ).json();
    for (const sessionId of [victim.id, 'private'])
      expect((await ask('any.terminal.read', { sessionId })).error.code).toBe('session_not_found');
    expect((await ask('any.token.create', { owner: 'one' })).ok).toBe(false);
    await expect(ask(`${victim.id}.terminal.read`, {})).rejects.toMatchObject({ code: '503' });
    // A reply is published with the supervisor's permissions, so a foreign reply subject must be
    // rejected.
    for (const reply of [`holdfast.cmd.one.${victim.id}.session.close`, 'holdfast.inbox.one.x'])
      nats.publish('holdfast.cmd.two.any.terminal.start', '{"argv":["true"]}', { reply });

    await victim.write('mine');
    await victim.write({ eof: true });
    expect(String(await outputOf(victim))).toBe('mine');
    expect((await ask('any.session.list', {})).result.sessions).toEqual([]);
    expect((await ask('any.session.feed', {})).result.events).toEqual([]);
    expect(received).toEqual([]);
    await failsWith(
      (await clientOf({ nats: two.href, owner: 'one' })).session('private'),
      'forbidden',
      'holdfast.cmd.one',
    );
  });

  it('is not created when the services use an external server', async () => {
    const scratch = ownScratch();
    const server = await new NatsServer(scratch.path('nats')).start();
    onTestFinished(() => server.kill());
    await holdfast(scratch, ['up', '-d', '--nats', server.url]);
    expect(await holdfast(scratch, ['nats', 'user', 'add', 'one'])).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('not running a private NATS server'),
    });
  });

  it('survives a restart, and is disconnected when it is removed', async () => {
    const scratch = ownScratch();
    const client = await clientOf({ nats: await addUser(scratch, 'one') });
    const session = await client.start({ command: 'echo hi', until: { kind: 'exit' } });
    await holdfast(scratch, ['down']);
    await holdfast(scratch, ['up', '-d']);
    expect(await textOf(session)).toBe('hi\n');
    expect((await holdfast(scratch, ['nats', 'user', 'remove', 'one'])).status).toBe(0);
    await failsWith(session.refresh(), 'unauthenticated');
    expect((await holdfast(scratch, ['nats', 'user', 'remove', 'one'])).stderr).toContain(
      'has no NATS user',
    );
  });
});

describeWith(['openssl'], 'an external NATS server', () => {
  const fileWith = (scratch, text) => (
    writeFileSync(scratch.path('login'), text),
    scratch.path('login')
  );
  const seedOf = (pair) => Buffer.from(pair.getSeed()).toString();

  function jwt(issuer, subject, claims) {
    const body = {
      jti: 'id',
      iat: 1,
      iss: issuer.getPublicKey(),
      sub: subject.getPublicKey(),
      nats: { ...claims, version: 2 },
    };
    const signed = [{ typ: 'JWT', alg: 'ed25519-nkey' }, body]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
  }

  /**
   * Each returns the server's config, and what a client needs: credentials in the address, or
   * settings.
   */
  const LOGINS = {
    'a password': () => ({
      config: 'authorization { user: u, password: "p@ss" }',
      credentials: 'u:p%40ss@',
    }),
    'a token': () => ({ config: 'authorization { token: secret }', credentials: 'secret@' }),
    'an nkey'(scratch) {
      const user = nkeys.createUser();
      return {
        config: `authorization { users: [{ nkey: ${user.getPublicKey()} }] }`,
        env: { HOLDFAST_NATS_NKEY: fileWith(scratch, `${seedOf(user)}\n`) },
      };
    },
    'a creds file'(scratch) {
      const [operator, system, account, user] = [
        nkeys.createOperator(),
        nkeys.createAccount(),
        nkeys.createAccount(),
        nkeys.createUser(),
      ];
      const unlimited = { subs: -1, data: -1, payload: -1 };
      const limits = {
        ...unlimited,
        conn: -1,
        mem_storage: -1,
        disk_storage: -1,
        streams: -1,
        consumer: -1,
      };
      const accounts = [
        [system, {}],
        [account, { limits }],
      ].map(
        ([each, claims]) =>
          `${each.getPublicKey()}: "${jwt(operator, each, { type: 'account', ...claims })}"`,
      );
      const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
      const creds =
        block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })) +
        block('USER NKEY SEED', seedOf(user));
      return {
        config: `operator: "${jwt(operator, operator, { type: 'operator' })}"\nsystem_account: ${system.getPublicKey()}\nresolver: MEMORY\nresolver_preload { ${accounts.join('\n')} }`,
        env: { HOLDFAST_NATS_CREDS: fileWith(scratch, creds) },
      };
    },
    'TLS, with a client certificate'(scratch) {
      const { cert, key } = makeCertificate(scratch);
      return {
        config: `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }`,
        env: { HOLDFAST_NATS_CA: cert, HOLDFAST_NATS_CERT: cert, HOLDFAST_NATS_KEY: key },
      };
    },
  };

  async function serve(scratch, config) {
    const server = await new NatsServer(scratch.path('nats'), config).start();
    onTestFinished(() => server.kill());
    return server;
  }

  it.each(Object.keys(LOGINS))(
    'accepts the supervisor, the gateway and the CLI with %s',
    async (name) => {
      const scratch = ownScratch();
      const { config, credentials = '', env } = LOGINS[name](scratch);
      const server = await serve(scratch, config);
      const login = {
        env: { ...env, HOLDFAST_NATS_URL: server.url.replace('//', `//${credentials}`) },
      };
      const { gatewayUrl } = JSON.parse(
        (await holdfast(scratch, ['up', '-d', '--json'], login)).stdout,
      );
      const token = (await holdfast(scratch, ['token', 'create'], login)).stdout.trim();
      expect(
        String(
          await outputOf(
            await (
              await clientOf({ url: gatewayUrl, token })
            ).start({ command: 'echo hi', pty: false }),
          ),
        ),
      ).toBe('hi\n');
      expect(await holdfast(scratch, ['ls', '--nats', server.url])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('NATS server'),
      });
    },
  );

  it("accepts the config entry that is printed for an owner's user", async () => {
    const scratch = ownScratch();
    const { stdout: entry } = await holdfast(scratch, [
      'nats',
      'user',
      'add',
      'one',
      '--nats',
      'nats://unused',
    ]);
    const server = await serve(
      scratch,
      `authorization { users: [{ user: u, password: p }, ${entry}] }`,
    );
    const as = (credentials) => server.url.replace('//', `//${credentials}@`);
    await holdfast(scratch, ['up', '-d', '--only', 'supervisor', '--nats', as('u:p')]);
    const client = await clientOf({ nats: as(`owner.one:${/password: "(\w+)"/.exec(entry)[1]}`) });
    expect((await client.start({ argv: ['true'] })).facts.owner).toBe('one');
    await failsWith(client.call('token.list', {}), 'forbidden');
  });
});

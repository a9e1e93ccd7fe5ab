// The checks of `holdfast doctor`. None of them changes anything.
import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { ClientConnection } from '../../bus/client-connection.js';
import { gatewayCertificate } from '../../config/certificate.js';
import type { Settings } from '../../config/settings.js';
import { ownerOfAddress, withoutCredentials } from '../../protocol/address.js';
import { messageOf } from '../../protocol/errors.js';
import { toName } from '../../protocol/names.js';
import type { NodeFacts } from '../../protocol/node.js';
import { ANY } from '../../protocol/subjects.js';
import { diskSpaceLevel } from '../../store/disk-space.js';
import { findProgram, SYSTEM_PATH } from '../../system/find-program.js';
import { isOlderVersion, version } from '../../system/installation.js';
import { userName } from '../../system/user-name.js';
import { LocalServices } from '../local-services.js';
import { loginFor } from '../nats-login.js';
import { findNatsServer } from '../nats-program.js';
import { isPortFree } from '../private-nats.js';
import { checkKeepers, checkWorkspaces } from './state-checks.js';

export interface Finding {
  check: string;
  level: 'ok' | 'warning' | 'problem';
  detail: string;
}

export type CheckResult = [Finding['level'], string];

const ANSWER_MS = 5000;

/** Earlier servers have known holes in their authorisation. */
const SAFE_TO_SHARE = '2.10.27';

/** The earlier ones that were tried did not always recover from a kill. */
const SAFE_IN_A_CLUSTER = '2.15.1';

function system(): CheckResult {
  const found = `Node ${process.versions.node} on ${process.platform}`;
  if (isOlderVersion(process.versions.node, '20.19'))
    return ['problem', `${found}. Install Node 20.19 or later.`];
  if (!findProgram('stty', `${process.env.PATH}:/usr/bin:/bin`))
    return ['problem', 'There is no stty. Install coreutils.'];
  return process.platform === 'linux'
    ? ['ok', found]
    : ['warning', `${found}. Only Linux is tested.`];
}

/** In a process of its own, since only keepers load node-pty. */
async function terminals(): Promise<CheckResult> {
  const script = 'require(process.argv[1]).native.open(80, 24)';
  try {
    await promisify(execFile)(process.execPath, [
      '-e',
      script,
      createRequire(import.meta.url).resolve('node-pty'),
    ]);
    return ['ok', 'A terminal can be opened.'];
  } catch (error) {
    const cause = /^\w*Error: (.*)/m.exec(messageOf(error))?.[1] ?? messageOf(error);
    return [
      'problem',
      `No terminal can be opened: ${cause}. Check /dev/pts, or install Holdfast again.`,
    ];
  }
}

function stateDirectory(home: string): CheckResult {
  let nearest = home;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    accessSync(nearest, constants.W_OK | constants.X_OK);
    if (!statSync(nearest).isDirectory()) throw new Error('it is not a directory');
  } catch (error) {
    return [
      'problem',
      `${nearest} can't be used (${messageOf(error)}). Set HOLDFAST_HOME to a directory of your own.`,
    ];
  }
  if (diskSpaceLevel(nearest) !== 'roomy')
    return ['problem', `The disk of ${home} is full. Free some space, or "holdfast rm" sessions.`];
  if (nearest !== home) return ['ok', `${home} will be created.`];
  return statSync(home).mode & 0o077
    ? ['warning', `Others can enter ${home}. Run chmod 700 on it.`]
    : ['ok', home];
}

function natsProgram(settings: Settings): CheckResult {
  const found = findNatsServer(settings);
  if (found) return ['ok', found];
  return settings['nats.fetch']
    ? ['warning', 'There is none. "holdfast up" will fetch it.']
    : ['problem', 'There is none, and nats.fetch is off. Install nats-server, or set nats.server.'];
}

function services(local: LocalServices): CheckResult {
  const running = local.status().services.map(({ service }) => service);
  if (running.length === 0)
    return ['ok', 'They are not up. Any command starts them, as does "holdfast up".'];
  const outdated = local.outdatedNotice();
  if (outdated) return ['warning', outdated];
  if (running.includes('up')) return ['ok', `Running: ${running.join(', ')}.`];
  return ['warning', `Nothing would restart ${running.join(' and ')}. Run "holdfast up -d".`];
}

async function gateway(settings: Settings, local: LocalServices): Promise<CheckResult> {
  const tls = gatewayCertificate(settings) ? 'with TLS' : 'without TLS';
  const { 'gateway.host': host, 'gateway.port': port } = settings;
  if (port && !local.status().gatewayUrl && !(await isPortFree(port, host)))
    return [
      'problem',
      `It can't listen on ${host}, port ${port}. Free that, or change gateway.port.`,
    ];
  return ['ok', `On ${host}, ${tls}.`];
}

function sandbox(settings: Settings): CheckResult {
  const found = findProgram(settings['sandbox.bwrap'] ?? 'bwrap', SYSTEM_PATH);
  if (!found) return ['problem', 'bwrap was not found. Install bubblewrap, or set sandbox.bwrap.'];
  const paths = Object.values(settings['sandbox.profiles'] ?? {}).flatMap(({ read, write }) => [
    ...read,
    ...write,
  ]);
  const missing = paths.find((path) => !existsSync(path));
  return missing
    ? ['warning', `A profile names ${missing}, which does not exist, and is left out.`]
    : ['ok', found];
}

function natsServer({ server, address }: ClientConnection, shared: boolean): CheckResult {
  const found = `${withoutCredentials(address)}, version ${server.version}`;
  if (!server.jetStream)
    return ['problem', `${found}, has no JetStream. Start it with -js, on a disk with room.`];
  if (isOlderVersion(server.version, '2.9.10'))
    return ['problem', `${found}, is too old. Use 2.9.10 or later.`];
  if (server.clustered && isOlderVersion(server.version, SAFE_IN_A_CLUSTER))
    return [
      'warning',
      `${found}, may not catch up with its cluster after a crash. Use ${SAFE_IN_A_CLUSTER} or later.`,
    ];
  return shared && isOlderVersion(server.version, SAFE_TO_SHARE)
    ? [
        'warning',
        `${found}, has known holes in its authorisation. If it is shared, use ${SAFE_TO_SHARE} or later.`,
      ]
    : ['ok', found];
}

/** The first may go to a node that has lost its network, and the second then does not. */
async function ask(
  connection: ClientConnection,
  method: string,
  params: object,
): ReturnType<ClientConnection['request']> {
  const reply = await connection.request(ANY, method, params, ANSWER_MS);
  return reply === 'timeout' ? connection.request(ANY, method, params, ANSWER_MS) : reply;
}

export function checkNodes(nodes: NodeFacts[]): CheckResult {
  const silent = nodes.filter((each) => each.silent);
  const older = nodes
    .filter((each) => isOlderVersion(each.version, version()))
    .map(({ node }) => node);
  if (silent.length === 0 && older.length > 0)
    return ['warning', `Older than this program: ${older.join(', ')}. Upgrade and restart each.`];
  if (silent.length === 0) return ['ok', `Answering: ${nodes.map(({ node }) => node).join(', ')}.`];
  return [
    silent.some(({ state }) => state === 'unreachable') ? 'problem' : 'warning',
    `Not answering: ${silent.map(({ node }) => node).join(', ')}. Start or reconnect each, or give it up with "holdfast node forget".`,
  ];
}

async function answers(
  connection: ClientConnection,
  method: string,
  logs: string,
): Promise<CheckResult> {
  const reply = await ask(connection, method, { limit: 1 });
  if (typeof reply === 'string')
    return ['problem', `Nothing answers ${method}. Start a supervisor, or see ${logs}.`];
  return reply.ok
    ? ['ok', `${method} is answered.`]
    : ['problem', `${reply.error.message} See ${logs}.`];
}

export async function diagnose(settings: Settings): Promise<Finding[]> {
  const findings: Finding[] = [{ check: 'settings', level: 'ok', detail: 'They are valid.' }];
  const check = async (
    name: string,
    look: () => CheckResult | Promise<CheckResult>,
  ): Promise<boolean> => {
    const [level, detail] = await (async () => look())().catch((error: unknown): CheckResult => [
      'problem',
      messageOf(error),
    ]);
    findings.push({ check: name, level, detail });
    return level !== 'problem';
  };
  const outside = settings['nats.url'];
  const local = new LocalServices(settings);
  await check('system', system);
  await check('terminals', terminals);
  const usable = await check('state directory', () => stateDirectory(settings.home));
  if (usable && existsSync(local.layout.sessions))
    await check('sessions', () => checkKeepers(local.layout));
  if (usable && existsSync(local.layout.workspaces))
    await check('workspaces', () => checkWorkspaces(local.layout));
  if (!outside) await check('nats-server', () => natsProgram(settings));
  const known =
    !outside &&
    (usable || existsSync(local.layout.services)) &&
    (await check('services', () => services(local)));
  if (known) await check('gateway', () => gateway(settings, local));
  if (settings['sandbox.required'] ?? settings['sandbox.profiles'])
    await check('sandbox', () => sandbox(settings));
  const address = outside ?? (known ? local.status().natsUrl : undefined);
  if (!address) return findings;
  let connection: ClientConnection | undefined;
  await check('nats', async () => {
    connection = await ClientConnection.open(
      address,
      settings.owner ?? ownerOfAddress(outside) ?? toName(userName()),
      outside ? loginFor(settings, outside) : local.login(),
    );
    return natsServer(connection, outside !== undefined);
  });
  const open = connection;
  if (open && (await check('supervisor', () => answers(open, 'session.list', local.layout.logs)))) {
    await check('jetstream', () => answers(open, 'session.feed', local.layout.logs));
  }
  const listed = open && outside && (await ask(open, 'node.list', {}));
  if (typeof listed === 'object' && listed.ok)
    await check('nodes', () => checkNodes(Object(listed.result).nodes));
  await open?.close();
  return findings;
}

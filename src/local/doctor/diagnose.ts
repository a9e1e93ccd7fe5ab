// Runs the checks of `holdfast doctor` on this machine and its NATS server. No check changes
// anything.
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
import type { CheckResult, Finding } from './finding.js';
import { checkNotifications } from './notify-checks.js';
import { checkKeepers, checkWorkspaces } from './state-checks.js';

const REPLY_TIMEOUT_MS = 5000;

/** Earlier NATS versions have known authorisation flaws. */
const MIN_SHARED_VERSION = '2.10.27';

/** Earlier NATS versions did not always recover from a kill when tested in a cluster. */
const MIN_CLUSTER_VERSION = '2.15.1';

function checkSystem(): CheckResult {
  const found = `Node ${process.versions.node} on ${process.platform}`;
  if (isOlderVersion(process.versions.node, '20.19'))
    return ['problem', `${found}. Install Node 20.19 or later.`];
  if (!findProgram('stty', `${process.env.PATH}:/usr/bin:/bin`))
    return ['problem', 'stty was not found. Install coreutils.'];
  return process.platform === 'linux'
    ? ['ok', found]
    : ['warning', `${found}. Only Linux is tested.`];
}

/** Runs in a child process, because only keepers may load node-pty. */
async function checkTerminals(): Promise<CheckResult> {
  const script = 'require(process.argv[1]).native.open(80, 24)';
  try {
    await promisify(execFile)(process.execPath, [
      '-e',
      script,
      createRequire(import.meta.url).resolve('node-pty'),
    ]);
    return ['ok', 'Terminals can be opened.'];
  } catch (error) {
    const cause = /^\w*Error: (.*)/m.exec(messageOf(error))?.[1] ?? messageOf(error);
    return ['problem', `Can't open a terminal: ${cause}. Check /dev/pts, or reinstall Holdfast.`];
  }
}

function checkStateDirectory(home: string): CheckResult {
  let nearest = home;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    accessSync(nearest, constants.W_OK | constants.X_OK);
    if (!statSync(nearest).isDirectory()) throw new Error('it is not a directory');
  } catch (error) {
    return [
      'problem',
      `${nearest} can't be used (${messageOf(error)}). Set HOLDFAST_HOME to a directory that you can write to.`,
    ];
  }
  if (diskSpaceLevel(nearest) !== 'roomy')
    return [
      'problem',
      `The disk that holds ${home} is full. Free some space, or delete sessions with "holdfast rm".`,
    ];
  if (nearest !== home) return ['ok', `${home} will be created.`];
  const groupAndOtherPermissions = statSync(home).mode & 0o077;
  return groupAndOtherPermissions
    ? ['warning', `Other users can access ${home}. Fix that with "chmod 700 ${home}".`]
    : ['ok', home];
}

function checkNatsProgram(settings: Settings): CheckResult {
  const found = findNatsServer(settings);
  if (found) return ['ok', found];
  return settings['nats.fetch']
    ? ['warning', 'nats-server was not found. "holdfast up" will download it.']
    : [
        'problem',
        'nats-server was not found, and nats.fetch is off. Install nats-server, or set nats.server.',
      ];
}

function checkServices(local: LocalServices): CheckResult {
  const running = local.status().services.map(({ service }) => service);
  if (running.length === 0)
    return ['ok', 'Not running. They start when a command needs them, or with "holdfast up -d".'];
  const outdated = local.outdatedNotice();
  if (outdated) return ['warning', outdated];
  if (running.includes('up')) return ['ok', `Running: ${running.join(', ')}.`];
  return [
    'warning',
    `Nothing would restart ${running.join(' and ')} after a crash. Run "holdfast up -d".`,
  ];
}

async function checkGateway(settings: Settings, local: LocalServices): Promise<CheckResult> {
  const tls = gatewayCertificate(settings) ? 'with TLS' : 'without TLS';
  const { 'gateway.host': host, 'gateway.port': port } = settings;
  if (port && !local.status().gatewayUrl && !(await isPortFree(port, host)))
    return [
      'problem',
      `The gateway can't listen on ${host}, port ${port}. Free the port, or change gateway.port.`,
    ];
  return ['ok', `On ${host}, ${tls}.`];
}

function checkSandbox(settings: Settings): CheckResult {
  const found = findProgram(settings['sandbox.bwrap'] ?? 'bwrap', SYSTEM_PATH);
  if (!found) return ['problem', 'bwrap was not found. Install bubblewrap, or set sandbox.bwrap.'];
  const paths = Object.values(settings['sandbox.profiles'] ?? {}).flatMap(({ read, write }) => [
    ...read,
    ...write,
  ]);
  const missing = paths.find((path) => !existsSync(path));
  return missing
    ? [
        'warning',
        `A sandbox profile lists ${missing}, which does not exist and is skipped. Create it, or remove it from sandbox.profiles.`,
      ]
    : ['ok', found];
}

function checkNatsServer({ server, address }: ClientConnection, shared: boolean): CheckResult {
  const found = `${withoutCredentials(address)}, version ${server.version}`;
  if (!server.jetStream)
    return [
      'problem',
      `${found}, has no JetStream. Start the server with -js, on a disk with free space.`,
    ];
  if (isOlderVersion(server.version, '2.9.10'))
    return ['problem', `${found}, is too old. Use 2.9.10 or later.`];
  if (server.clustered && isOlderVersion(server.version, MIN_CLUSTER_VERSION))
    return [
      'warning',
      `${found}, may not catch up with its cluster after a crash. Use ${MIN_CLUSTER_VERSION} or later.`,
    ];
  return shared && isOlderVersion(server.version, MIN_SHARED_VERSION)
    ? [
        'warning',
        `${found}, has known authorisation flaws. If others share the server, use ${MIN_SHARED_VERSION} or later.`,
      ]
    : ['ok', found];
}

/**
 * Retries once: the first request may go to a node that has lost its network, which the second
 * avoids.
 */
async function requestWithRetry(
  connection: ClientConnection,
  method: string,
  params: object,
): ReturnType<ClientConnection['request']> {
  const reply = await connection.request(ANY, method, params, REPLY_TIMEOUT_MS);
  return reply === 'timeout' ? connection.request(ANY, method, params, REPLY_TIMEOUT_MS) : reply;
}

export function checkNodes(nodes: NodeFacts[]): CheckResult {
  const unresponsive = nodes.filter((each) => each.silent);
  const older = nodes
    .filter((each) => isOlderVersion(each.version, version()))
    .map(({ node }) => node);
  if (unresponsive.length === 0 && older.length > 0)
    return [
      'warning',
      `Older than this program: ${older.join(', ')}. Upgrade and restart these nodes.`,
    ];
  if (unresponsive.length === 0)
    return ['ok', `Responding: ${nodes.map(({ node }) => node).join(', ')}.`];
  return [
    unresponsive.some(({ state }) => state === 'unreachable') ? 'problem' : 'warning',
    `Not responding: ${unresponsive.map(({ node }) => node).join(', ')}. Start or reconnect these nodes, or remove them with "holdfast node forget".`,
  ];
}

async function checkResponds(
  connection: ClientConnection,
  service: string,
  method: string,
  logs: string,
): Promise<CheckResult> {
  const reply = await requestWithRetry(connection, method, { limit: 1 });
  if (typeof reply === 'string')
    return [
      'problem',
      `${service} is not responding. Start a supervisor, or see the logs in ${logs}.`,
    ];
  return reply.ok
    ? ['ok', `${service} is responding.`]
    : ['problem', `${reply.error.message} See ${logs}.`];
}

export async function diagnose(settings: Settings): Promise<Finding[]> {
  const findings: Finding[] = [
    { check: 'settings', level: 'ok', detail: 'The settings are valid.' },
  ];
  /** Records a finding. Returns false on a problem, so that dependent checks can be skipped. */
  const check = async (
    name: string,
    run: () => CheckResult | Promise<CheckResult>,
  ): Promise<boolean> => {
    const [level, detail] = await (async () => run())().catch((error: unknown): CheckResult => [
      'problem',
      messageOf(error),
    ]);
    findings.push({ check: name, level, detail });
    return level !== 'problem';
  };
  const externalUrl = settings['nats.url'];
  const local = new LocalServices(settings);
  await check('system', checkSystem);
  await check('terminals', checkTerminals);
  const usable = await check('state directory', () => checkStateDirectory(settings.home));
  if (usable && existsSync(local.layout.sessions))
    await check('sessions', () => checkKeepers(local.layout));
  if (usable && existsSync(local.layout.workspaces))
    await check('workspaces', () => checkWorkspaces(local.layout));
  if (!externalUrl) await check('nats-server', () => checkNatsProgram(settings));
  const servicesKnown =
    !externalUrl &&
    (usable || existsSync(local.layout.services)) &&
    (await check('services', () => checkServices(local)));
  if (servicesKnown) await check('gateway', () => checkGateway(settings, local));
  if (settings['sandbox.required'] ?? settings['sandbox.profiles'])
    await check('sandbox', () => checkSandbox(settings));
  const address = externalUrl ?? (servicesKnown ? local.status().natsUrl : undefined);
  if (!address) return findings;
  let connection: ClientConnection | undefined;
  await check('nats', async () => {
    connection = await ClientConnection.open(
      address,
      settings.owner ?? ownerOfAddress(externalUrl) ?? toName(userName()),
      externalUrl ? loginFor(settings, externalUrl) : local.login(),
    );
    return checkNatsServer(connection, externalUrl !== undefined);
  });
  // The constant keeps its narrowed type inside the closures below.
  const open = connection;
  if (
    open &&
    (await check('supervisor', () =>
      checkResponds(open, 'The supervisor', 'session.list', local.layout.logs),
    ))
  ) {
    await check('jetstream', () =>
      checkResponds(open, 'JetStream', 'session.feed', local.layout.logs),
    );
    // An owner's NATS user may not call an admin method.
    const notify =
      !ownerOfAddress(externalUrl) && (await requestWithRetry(open, 'notify.list', {}));
    const entries = typeof notify === 'object' && notify.ok && Object(notify.result).entries;
    if (entries && (entries.length > 0 || settings.notify?.length))
      await check('notifications', () => checkNotifications(settings, entries));
  }
  const listed = open && externalUrl && (await requestWithRetry(open, 'node.list', {}));
  if (typeof listed === 'object' && listed.ok)
    await check('nodes', () => checkNodes(Object(listed.result).nodes));
  await open?.close();
  return findings;
}

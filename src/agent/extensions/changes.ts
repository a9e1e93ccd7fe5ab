// Applies changes to a session's MCP servers and extensions. Both take
// effect in the agent's next process.
import { ChartDriver } from '../../../machines/driver.js';
import {
  extensionsMachine,
  type ExtensionsInput,
  type OperationProgress,
} from '../../../machines/extensions.js';
import type { Failure } from '../../protocol/agent.js';
import { HoldfastError, messageOf, quote, revisionConflict } from '../../protocol/errors.js';
import type { Parsed, SessionMethod } from '../../protocol/methods.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { newId } from '../../system/new-id.js';
import { publishedServer } from '../../workspace/extensions/server-commands.js';
import { emitNotice } from '../core/notices.js';
import { beginOperation } from '../core/operations.js';
import type { AgentState } from '../core/state.js';
import type { Step } from '../core/step.js';
import { endCompression } from '../turn/compression.js';
import { sendTurn } from '../turn/turns.js';
import { checkKey, endpointOf, redacted, serversIn, type ServerRef } from './servers.js';

const driver = new ChartDriver(extensionsMachine);

export const SESSION_CLOSED: Failure = {
  code: 'session_closed',
  message: 'The session was closed.',
};

function updateOperation(
  step: Step,
  operationId: string,
  { status, failure }: OperationProgress,
): void {
  const before = step.table('operations').get(operationId);
  // A rollback keeps the failure that caused it.
  const cause =
    status === 'cancelled' ? {} : { failureCode: failure?.code, message: failure?.message };
  if (before) step.put('operations', operationId, { ...before, ...cause, status });
}

function failureOf({ serverId }: ServerRef, error: string): Failure {
  return { code: 'mcp_failed', message: `The MCP server ${serverId} failed: ${error}` };
}

/**
 * Schedules a check for each wanted server that has none, and settles
 * the operations whose check is done.
 */
export function reconcileServers(step: Step): void {
  const { extensions, mcp } = step.state;
  const { current, requested } = extensions.context;
  const pinKeys =
    extensions.value === 'waiting' ? current : [...new Set([...current, ...requested])];
  const wanted = serversIn(step.agent, mcp, pinKeys).filter(({ enabled }) => enabled);
  for (const key of [...step.table('servers').keys()])
    if (!wanted.some((server) => checkKey(server) === key)) step.put('servers', key);
  for (const server of wanted) {
    const { serverId, pinKey } = server;
    if (!step.table('servers').has(checkKey(server)))
      step.put('servers', checkKey(server), {
        serverId,
        pinKey,
        checkId: newId('check'),
        tools: [],
      });
  }

  for (const { operationId, status, serverId } of [...step.table('operations').values()]) {
    if (status !== 'running' || serverId === undefined) continue;
    const server = wanted.find((each) => each.serverId === serverId);
    const { checkedAt, error } = (server && step.table('servers').get(checkKey(server))) || {};
    if (server && error)
      updateOperation(step, operationId, { status: 'failed', failure: failureOf(server, error) });
    else if (!server || checkedAt) updateOperation(step, operationId, { status: 'completed' });
  }
}

/** Records and reports that the current process lacks an MCP server that it should have. */
export function recordServerError(step: Step, serverId: string, rawError: string): void {
  const { process } = step.state;
  const isConfigured =
    serverId === OWN_SERVER ||
    [...step.table('servers').values()].some((each) => each.serverId === serverId);
  const error = redacted(step.agent, rawError);
  if (process?.serverErrors?.[serverId] === error) return;
  if (isConfigured)
    step.set({
      process: { ...process, serverErrors: { ...process?.serverErrors, [serverId]: error } },
    });
  emitNotice(step, 'warning', `The agent does not have the MCP server ${serverId}: ${error}`);
}

/** After a supervisor restart, replaces a process that has a server which the settings no longer permit. */
export function dropRevokedServers(step: Step): void {
  const { value } = step.state.runtime;
  if (value !== 'starting' && value !== 'ready') return;
  for (const [key, check] of [...step.table('servers')]) {
    if (!check.checkedAt || check.error) continue;
    try {
      endpointOf(step.agent, check);
    } catch (error) {
      step.put('servers', key, { ...check, error: messageOf(error) });
      step.set({ stale: true });
    }
  }
}

/** Carries out `agent.manageMcp`. Returns the operation's id. */
export function manageServer(
  step: Step,
  { action, serverId, expectedRevision }: Parsed<'agent.manageMcp'>,
): string {
  const { agent, state } = step;
  const { revision, added, disabled } = state.mcp;
  if (expectedRevision !== revision) throw revisionConflict('The list of servers', revision);
  const server = serversIn(agent, state.mcp, state.extensions.context.current).find(
    (each) => each.serverId === serverId,
  );
  if (action === 'add' && server)
    throw new HoldfastError('name_taken', `The session already has a server ${quote(serverId)}.`);
  // This throws unless the operator has defined the server.
  if (action === 'add') publishedServer(agent.settings, serverId);
  else if (!server)
    throw new HoldfastError(
      'not_found',
      `The session has no server ${quote(serverId)}. agent.mcp lists its servers and the ones that can be added.`,
    );
  if (action === 'remove' && server?.pinKey)
    throw new HoldfastError(
      'unsupported',
      `${serverId} is provided by an extension. Disable the server, or unpin the extension.`,
    );
  if (action === 'restart' && !server?.enabled)
    throw new HoldfastError('invalid_lifecycle', `${serverId} is disabled. Enable it.`);

  const without = (ids: string[]): string[] => ids.filter((each) => each !== serverId);
  const mcp = {
    revision: revision + 1,
    added: action === 'add' ? [...added, serverId] : action === 'remove' ? without(added) : added,
    disabled: action === 'disable' ? [...without(disabled), serverId] : without(disabled),
    operationId: beginOperation(step, 'manage_mcp', { serverId }),
  };
  for (const pinKeys of [state.extensions.context.current, state.extensions.context.requested])
    agent.toolset.checkCompatible(
      mcp.added,
      pinKeys.map((key) => agent.toolset.pinned(key)),
    );
  step.set({ mcp, stale: true });
  if (server) step.put('servers', checkKey(server));
  reconcileServers(step);
  return mcp.operationId;
}

/**
 * Every reply's facts ask the chart. Its answer depends only on the
 * state's name, so it is cached by that.
 */
const acceptedByState = new Map<string, boolean>();

export function extensionsAccept(
  { extensions }: AgentState,
  method: Extract<ExtensionsInput['type'], SessionMethod>,
): boolean {
  const key = `${String(extensions.value)} ${method}`;
  // No guard rejects a method for its params, so any will do.
  const input = { type: method, requested: [], operationId: '', recoverPrevious: false };
  const accepted = acceptedByState.get(key) ?? driver.can(extensions, input);
  acceptedByState.set(key, accepted);
  return accepted;
}

/** Returns false if the chart does not accept the input. */
export function sendExtensions(step: Step, input: ExtensionsInput): boolean {
  const accepted = driver.send(step.state.extensions, input, (extensions, effects) => {
    step.set({ extensions });
    for (const effect of effects) {
      if (effect.type === 'report')
        updateOperation(step, extensions.context.operationId ?? '', effect.params);
      else if (effect.type === 'restart') step.set({ stale: true });
    }
  });
  if (!accepted) return false;
  const { extensions } = step.state;
  // Forget that a server was disabled once its extension is gone.
  if (extensions.value === 'settled') {
    const ids = serversIn(step.agent, step.state.mcp, extensions.context.current).map(
      ({ serverId }) => serverId,
    );
    step.set({
      mcp: {
        ...step.state.mcp,
        disabled: step.state.mcp.disabled.filter((each) => ids.includes(each)),
      },
    });
  }
  // Check failed servers again, even those of extensions that are already in effect.
  if (input.type === 'rested')
    for (const [key, { pinKey, error }] of [...step.table('servers')])
      if (pinKey && error) step.put('servers', key);
  reconcileServers(step);
  return true;
}

export function failExtensions(step: Step, failure: Failure): void {
  if (!sendExtensions(step, { type: 'broke', failure })) return;
  const { peer, turn, compression } = step.state;
  // The extensions caused the failure, so it must not count towards abandoning the agent's history.
  step.set({ peer: { ...peer, failedResumes: 0 } });
  const message = `The extensions could not be applied. ${failure.message}`;
  if (!turn.context.inFlight)
    sendTurn(step, { type: 'broke', failure: { code: 'extensions_failed', message } });
  if (!compression?.sent) endCompression(step, 'extensions_failed');
}

/** Moves a pending change forward. Call it only when no prompt or compression is in flight. */
export function advanceExtensions(step: Step): void {
  const { state, agent } = step;
  sendExtensions(step, { type: 'rested' });
  if (state.extensions.value === 'connecting') {
    const servers = serversIn(agent, state.mcp, state.extensions.context.requested).filter(
      ({ pinKey, enabled }) => pinKey && enabled,
    );
    const checks = servers.map((server) => ({
      slot: server,
      ...step.table('servers').get(checkKey(server)),
    }));
    const failed = checks.find(({ error }) => error);
    if (failed) failExtensions(step, failureOf(failed.slot, failed.error ?? ''));
    else if (checks.every(({ checkedAt }) => checkedAt))
      sendExtensions(step, { type: 'connected' });
  }
  if (state.extensions.value !== 'starting') return;
  if (state.runtime.value === 'stuck')
    failExtensions(step, {
      code: 'agent_exited',
      message: "The agent's previous processes could not be killed.",
    });
  else if (state.runtime.value === 'ready' && !state.stale)
    sendExtensions(step, { type: 'opened' });
}

/** Fails the pending changes when the session closes. */
export function failPendingChanges(step: Step): void {
  failExtensions(step, SESSION_CLOSED);
  for (const { operationId, status, serverId } of [...step.table('operations').values()])
    if (status === 'running' && serverId !== undefined)
      updateOperation(step, operationId, { status: 'failed', failure: SESSION_CLOSED });
}

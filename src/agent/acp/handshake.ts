// The ACP handshake with a new process: initialize, identify the agent, log
// in, and create or resume the agent's own session.
import { HoldfastError } from '../../protocol/errors.js';
import { version } from '../../system/installation.js';
import type { Step } from '../core/step.js';
import { recordServerError } from '../extensions/changes.js';
import { recordIdentity } from '../process/launch-state.js';
import { adapterLaunch, launchFailure, sessionEnvironment } from '../process/launch.js';
import { failRuntime, releaseRuntime, sendRuntime } from '../process/runtime.js';
import { resetTotals } from '../turn/usage.js';
import { amendOffer, recordSettings } from './configure.js';
import { request } from './frames.js';
import { initialized, settings } from './messages.js';

const PROTOCOL_VERSION = 1;
const CLIENT = { name: 'holdfast', version: version() };

/** `fs` and `terminal` are not offered: agents can bypass them, so they would give no control. */
const CAPABILITIES = { elicitation: { form: {} }, session: { notices: {} }, plan: {} };

/** The first failure may be transient, and starting a new session loses the history permanently. */
export const RESUME_ATTEMPTS = 2;

export function sendInitialize(step: Step): void {
  request(step, { purpose: 'initialize' }, 'initialize', {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: { ...CAPABILITIES, _meta: step.agent.adapter?.capabilitiesMeta },
    clientInfo: CLIENT,
  });
}

export function openSession(step: Step, startFresh = false): void {
  const resume = !startFresh && step.state.offer?.resume;
  const params = { cwd: step.agent.cwd, mcpServers: [] };
  const { peer } = step.state;
  const { sessionId, prompted, failedResumes } = peer;
  if (!resume || !sessionId || !prompted || failedResumes >= RESUME_ATTEMPTS) {
    step.set({ peer: { ...peer, replaying: false } });
    return request(step, { purpose: 'new' }, 'session/new', params, { withServers: true });
  }
  // Count the attempt as failed until it succeeds, because resuming may crash the agent.
  step.set({ peer: { ...peer, failedResumes: failedResumes + 1, replaying: true } });
  request(step, { purpose: 'resume' }, resume, { ...params, sessionId }, { withServers: true });
}

function authenticate(step: Step, methodId: string): void {
  step.set({ process: { ...step.state.process, triedLogin: true } });
  request(step, { purpose: 'authenticate' }, 'authenticate', { methodId });
}

/** Starts a login if some method needs no choice from the user. Returns whether it did. */
export function tryLogin(step: Step): boolean {
  const { agent, state } = step;
  if (state.process?.triedLogin) return false;
  const offered = (state.offer?.authMethods ?? []).map(({ methodId }) => methodId);
  const methodId = agent.adapter
    ? agent.adapter.authMethod?.(offered, sessionEnvironment(agent))
    : offered.length === 1 && offered[0];
  if (methodId) authenticate(step, methodId);
  return Boolean(methodId);
}

/** Reports the MCP servers that the adapter left out. Returns false if the launch has become unsafe. */
function reportMissingServers(step: Step): boolean {
  try {
    const { serverErrors = {} } = adapterLaunch(step.agent, step.state);
    for (const [server, error] of Object.entries(serverErrors))
      recordServerError(step, server, error);
    return true;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    const { code, message } = launchFailure(error);
    failRuntime(step, code, message);
    return false;
  }
}

export function handleInitialized(step: Step, result: unknown): void {
  const { agent } = step;
  const reply = initialized.safeParse(result).data;
  if (reply?.protocolVersion !== PROTOCOL_VERSION)
    return failRuntime(
      step,
      'protocol_error',
      `The agent uses ACP version ${reply?.protocolVersion}, but Holdfast supports only version ${PROTOCOL_VERSION}.`,
    );
  const { agentCapabilities: capabilities, agentInfo, authMethods } = reply;
  // An adapter's environment and arguments take effect only in a new process.
  if (recordIdentity(step, agentInfo?.name ?? '')) {
    step.set({ stale: true });
    return releaseRuntime(step);
  }
  amendOffer(step, {
    resume: capabilities?.sessionCapabilities?.resume
      ? 'session/resume'
      : capabilities?.loadSession
        ? 'session/load'
        : undefined,
    images: capabilities?.promptCapabilities?.image ?? false,
    embeddedFiles:
      !agent.adapter?.inlinesFiles && (capabilities?.promptCapabilities?.embeddedContext ?? false),
    httpServers: capabilities?.mcpCapabilities?.http ?? false,
    compressWith: agent.adapter?.compressCommand ?? step.state.offer?.compressWith,
    // A `terminal` method is a command that the user must run, so Holdfast can't use it.
    authMethods: authMethods
      .filter(({ type }) => type !== 'terminal')
      .map(({ id, name }) => ({ methodId: id, label: name ?? id })),
  });
  if (!reportMissingServers(step)) return;
  const methodId = step.state.authMethod ?? agent.definition?.authMethod;
  if (methodId) authenticate(step, methodId);
  else openSession(step);
}

export function handleSessionOpened(step: Step, result: unknown, resumed: boolean): void {
  const reported = settings.safeParse(result ?? {}).data;
  const { peer, offer } = step.state;
  const sessionId = resumed ? peer.sessionId : reported?.sessionId;
  if (!sessionId)
    return failRuntime(step, 'protocol_error', 'The agent returned no id for its new session.');
  // Some agents keep replaying their history after they reply to `session/load`.
  const replaying = resumed && offer?.resume === 'session/load';
  step.set({
    peer: { sessionId, prompted: resumed, failedResumes: 0, replaying },
    startWanted: step.state.startWanted && step.state.stale,
  });
  resetTotals(step, resumed);
  if (reported) recordSettings(step, reported);
  amendOffer(step, { firstMode: step.state.offer?.firstMode ?? step.state.peer.mode });
  sendRuntime(step, { type: 'opened', historyLost: (peer.prompted && !resumed) || undefined });
}

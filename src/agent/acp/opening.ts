// Brings a new process to where it can be prompted: greets it, opens or resumes its session, and sets
// its mode and its model.
import type { Failure, Model } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import { version } from '../../system/installation.js';
import { breakRuntime, sendRuntime, sendTurn } from '../charts.js';
import { endCompression } from '../compression.js';
import type { Offer } from '../state.js';
import type { Step } from '../step.js';
import { request } from './frames.js';
import { initialized, opened, type ConfigOptions } from './messages.js';

const PROTOCOL_VERSION = 1;
const CLIENT = { name: 'holdfast', version: version() };

/** Modes in which an agent asks before it acts, by the names that agents give them. */
const ASKING_MODES = ['default', 'build'];

/** The first failure may be a passing one, and a new session loses the history for good. */
export const RESUME_ATTEMPTS = 2;

const NO_OFFER: Offer = { images: false, embeddedFiles: false, models: [], modes: [] };

export function findModel(models: Model[], wanted: string): Model | undefined {
  return (
    models.find(({ modelId }) => modelId === wanted) ?? models.find(({ label }) => label === wanted)
  );
}

export function noSuchModel(models: Model[], wanted: string): string {
  const some = models
    .slice(0, 20)
    .map(({ modelId }) => modelId)
    .join(', ');
  return `The agent has no model ${quote(wanted)}. It has ${some || 'no choice of models'}${models.length > 20 ? ' and more' : ''}.`;
}

export function amendOffer(step: Step, changes: Partial<Offer>): void {
  const offer = { ...NO_OFFER, ...step.state.offer, ...changes };
  if (JSON.stringify(offer) !== JSON.stringify(step.state.offer)) step.set({ offer });
}

export function greet(step: Step): void {
  // Offering `fs` or `terminal` would give no control, since agents use them or not as they please.
  const params = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {}, clientInfo: CLIENT };
  request(step, { purpose: 'initialize' }, 'initialize', params);
}

export function openSession(step: Step, resume: Offer['resume']): void {
  const place = { cwd: step.session.description.cwd, mcpServers: [] };
  const { peer } = step.state;
  const { sessionId, prompted, failedResumes } = peer;
  if (!resume || !sessionId || !prompted || failedResumes >= RESUME_ATTEMPTS)
    return request(step, { purpose: 'new' }, 'session/new', place, { withServers: true });
  // It counts as failed until it has succeeded, since the agent may die of it.
  step.set({ peer: { ...peer, failedResumes: failedResumes + 1 } });
  request(step, { purpose: 'resume' }, resume, { ...place, sessionId }, { withServers: true });
}

export function takeGreeting(step: Step, result: unknown): void {
  const { protocolVersion, agentCapabilities: can } = initialized.safeParse(result).data ?? {};
  if (protocolVersion !== PROTOCOL_VERSION)
    return breakRuntime(
      step,
      'protocol_error',
      `The agent speaks version ${protocolVersion} of ACP, and not ${PROTOCOL_VERSION}.`,
    );
  const resume = can?.sessionCapabilities?.resume
    ? 'session/resume'
    : can?.loadSession
      ? 'session/load'
      : undefined;
  const { image: images = false, embeddedContext: embeddedFiles = false } =
    can?.promptCapabilities ?? {};
  const compressWith = step.session.preset.compressWith ?? step.state.offer?.compressWith;
  const httpServers = can?.mcpCapabilities?.http ?? false;
  amendOffer(step, { resume, images, embeddedFiles, httpServers, compressWith });
  openSession(step, resume);
}

export function takeOptions(step: Step, options: ConfigOptions): void {
  const [model, mode] = ['model', 'mode'].map((wanted) =>
    options.find(({ category }) => category === wanted),
  );
  const models = model?.options.map(({ value, name }) => ({
    modelId: value,
    label: name ?? value,
  }));
  if (model) amendOffer(step, { modelOption: model.id, models });
  if (mode)
    amendOffer(step, { modeOption: mode.id, modes: mode.options.map(({ value }) => value) });
  const { peer } = step.state;
  step.set({
    peer: {
      ...peer,
      model: model?.currentValue ?? peer.model,
      mode: mode?.currentValue ?? peer.mode,
    },
  });
}

export function takeSession(step: Step, result: unknown, resumed: boolean): void {
  const { sessionId, modes, configOptions = [] } = opened.safeParse(result).data ?? {};
  const { peer } = step.state;
  if (!resumed && !sessionId)
    return breakRuntime(step, 'protocol_error', 'The agent gave no id for its new session.');
  const identity = { sessionId: resumed ? peer.sessionId : sessionId, prompted: resumed };
  step.set({ peer: { ...identity, failedResumes: 0, mode: modes?.currentModeId } });
  if (modes) amendOffer(step, { modes: modes.availableModes.map(({ id }) => id) });
  takeOptions(step, configOptions);
  amendOffer(step, { firstMode: step.state.offer?.firstMode ?? step.state.peer.mode });
  sendRuntime(step, { type: 'opened', historyLost: (peer.prompted && !resumed) || undefined });
}

/** Ends the turn or the compression that cannot have what it asks for. The agent goes on. */
export function giveUp(step: Step, failure: Failure): false {
  endCompression(step, failure.code);
  sendTurn(step, { type: 'broke', failure });
  return false;
}

/** Asks for the next setting that is not as it should be. Gives true if all are. */
export function configure(step: Step): boolean {
  const { offer = NO_OFFER, peer, policy, modelSelection, turn } = step.state;
  const { inFlight } = turn.context;
  if (step.table('requests').size > Number(inFlight)) return false;
  // An agent that is leaving plan mode takes any other change of mode for a reason not to.
  if ([...step.table('tools').values()].some(({ kind }) => kind === 'switch_mode')) return false;
  const sessionId = peer.sessionId ?? '';
  const own = policy.planMode ? 'plan' : policy.mode === 'auto' ? 'auto' : undefined;
  if (own && !offer.modes.includes(own))
    return (
      !inFlight && giveUp(step, { code: 'unsupported', message: `The agent has no ${own} mode.` })
    );
  const mode = own ?? ASKING_MODES.find((each) => offer.modes.includes(each)) ?? offer.firstMode;
  if (mode !== undefined && mode !== peer.mode) {
    const pending = { purpose: 'mode', value: mode } as const;
    if (offer.modeOption)
      request(step, pending, 'session/set_config_option', {
        sessionId,
        configId: offer.modeOption,
        value: mode,
      });
    else request(step, pending, 'session/set_mode', { sessionId, modeId: mode });
    return false;
  }
  if (inFlight || modelSelection.modelId === undefined) return true;
  const { modelId: value } = findModel(offer.models, modelSelection.modelId) ?? {};
  if (!value || !offer.modelOption)
    return giveUp(step, {
      code: 'unsupported',
      message: noSuchModel(offer.models, modelSelection.modelId),
    });
  if (value === peer.model) return true;
  request(step, { purpose: 'model', value }, 'session/set_config_option', {
    sessionId,
    configId: offer.modelOption,
    value,
  });
  return false;
}

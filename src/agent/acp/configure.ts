// Reconciles the agent's reported mode, model and effort with those that the session wants.
import type { Failure, Model } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import type { ModeSetting } from '../adapters/adapter.js';
import type { AgentTables, Offer } from '../core/state.js';
import type { Step } from '../core/step.js';
import { constraintsOf, modesOf, whyUnsafe } from '../policy/enforcement.js';
import { failRuntime } from '../process/runtime.js';
import { endCompression } from '../turn/compression.js';
import { sendTurn } from '../turn/turns.js';
import { request } from './frames.js';
import { settings, type ReportedSettings } from './messages.js';

const NO_OFFER: Offer = { images: false, embeddedFiles: false, models: [], modes: [] };

/** Changing one setting may reset another, so several rounds are allowed before giving up. */
const MAX_CHANGES = 12;

/** The ids that agents commonly use for a config option that has no `category`. */
const OPTION_IDS = {
  mode: /^(?:(?:approval|permission|session)[_-]?)?mode$/i,
  model: /^model$/i,
  thought_level: /^(?:(?:reasoning[_-]?)?effort|thought_level)$/i,
};

/** Finds a model by its id or label, ignoring case if nothing matches exactly. */
export function findModel(models: Model[], wanted: string): Model | undefined {
  return (
    models.find(({ modelId }) => modelId === wanted) ??
    models.find(({ label }) => label === wanted) ??
    models.find(({ modelId, label }) =>
      [modelId, label].some((name) => name.toLowerCase() === wanted.toLowerCase()),
    )
  );
}

function noSuch(what: string, wanted: string, choices: string[]): string {
  const listed = choices.slice(0, 20).join(', ') || 'none to choose from';
  return `The agent has no ${what} ${quote(wanted)}. It has ${listed}${choices.length > 20 ? ' and more' : ''}.`;
}

export function noSuchModel(models: Model[], wanted: string): string {
  return noSuch(
    'model',
    wanted,
    models.map(({ modelId }) => modelId),
  );
}

export function noSuchEffort(efforts: string[], wanted: string): string {
  return noSuch('effort', wanted, efforts);
}

export function amendOffer(step: Step, changes: Partial<Offer>): void {
  const offer = { ...NO_OFFER, ...step.state.offer, ...changes };
  if (JSON.stringify(offer) !== JSON.stringify(step.state.offer)) step.set({ offer });
}

/** Stores the settings that the agent reports. Returns which of them the report included. */
export function recordSettings(
  step: Step,
  { modes, models, configOptions }: ReportedSettings,
): { mode: boolean; model: boolean } {
  const [mode, model, effort] = Object.entries(OPTION_IDS).map(
    ([wanted, ids]) =>
      configOptions.find(({ category, id }) => category === wanted && ids.test(id)) ??
      configOptions.find(({ category }) => category === wanted) ??
      configOptions.find(({ id }) => ids.test(id)),
  );
  const allModels =
    model?.options.map(({ value, name }) => ({ modelId: value, name })) ?? models?.availableModels;
  const allModes =
    mode?.options.map(({ value }) => value) ?? modes?.availableModes.map(({ id }) => id);
  amendOffer(step, {
    ...(allModels && {
      modelOption: model?.id,
      models: allModels.map(({ modelId, name }) => ({ modelId, label: name ?? modelId })),
    }),
    ...(allModes && { modeOption: mode?.id ?? step.state.offer?.modeOption, modes: allModes }),
    // The available effort levels depend on the model.
    ...((effort ?? model) && {
      effortOption: effort?.id,
      efforts: effort?.options.map(({ value }) => value),
    }),
  });
  const { peer } = step.state;
  const current = {
    mode: mode?.currentValue ?? modes?.currentModeId,
    model: model?.currentValue ?? models?.currentModelId,
  };
  const options = configOptions.map(({ id, currentValue }) => [id, currentValue]);
  step.set({
    peer: {
      ...peer,
      model: current.model ?? peer.model,
      options: options.length > 0 ? Object.fromEntries(options) : peer.options,
    },
  });
  if (current.mode !== undefined) recordMode(step, current.mode);
  return { mode: current.mode !== undefined, model: current.model !== undefined };
}

/** If the agent enters plan mode during a turn, the policy follows. `configure` undoes any other change. */
export function recordMode(step: Step, mode: string): void {
  const { peer, policy, approvalRevision, turn, offer } = step.state;
  const { asking, plan } = modesOf(step.agent, offer?.modes);
  const entersPlan = mode === plan?.mode && mode !== asking?.mode && mode !== peer.mode;
  const wasRequested = [...step.table('requests').values()].some(({ value }) => value === mode);
  if (entersPlan && turn.context.inFlight && !wasRequested && !policy.planMode)
    step.set({ policy: { ...policy, planMode: true }, approvalRevision: approvalRevision + 1 });
  step.set({ peer: { ...peer, mode } });
}

/** Handles the reply to a setting change. Values in the reply override the value that was requested. */
export function handleSettingChanged(
  step: Step,
  pending: AgentTables['requests'],
  result: unknown,
): void {
  const { purpose, value = '', configId } = pending;
  const before = step.state.peer;
  const options = configId ? { ...before.options, [configId]: value } : before.options;
  step.set({ peer: { ...before, options, ...(purpose !== 'option' && { [purpose]: value }) } });
  const reported = settings.safeParse(result).data;
  const reportsMode = reported && recordSettings(step, reported).mode;
  if (purpose !== 'mode' && !reportsMode)
    step.set({ peer: { ...step.state.peer, modeUnsure: true } });
}

/** Fails the turn or compression whose settings can't be applied. The process keeps running. */
export function failPendingWork(step: Step, failure: Failure): false {
  endCompression(step, failure.code);
  sendTurn(step, { type: 'broke', failure });
  return false;
}

/** Returns false, since the setting is not in effect until the agent has replied. */
function requestSetting(
  step: Step,
  purpose: 'mode' | 'model' | 'option',
  configId: string | undefined,
  value: string,
): false {
  const { peer } = step.state;
  const { sessionId = '', changes = 0 } = peer;
  if (changes >= MAX_CHANGES) {
    const message = `The agent keeps changing its ${configId ?? purpose} away from ${quote(value)}, and was stopped.`;
    failRuntime(step, purpose === 'mode' ? 'unsafe' : 'agent_error', message);
    return false;
  }
  const modeUnsure = peer.modeUnsure && purpose !== 'mode';
  step.set({ peer: { ...peer, changes: changes + 1, modeUnsure } });
  const pending = { purpose, value, configId };
  if (configId) request(step, pending, 'session/set_config_option', { sessionId, configId, value });
  else if (purpose === 'mode')
    request(step, pending, 'session/set_mode', { sessionId, modeId: value });
  else request(step, pending, 'session/set_model', { sessionId, modelId: value });
  return false;
}

function reconcileMode(step: Step, { mode, options = {} }: ModeSetting): boolean {
  const { peer, offer, turn } = step.state;
  if (mode !== peer.mode || (peer.modeUnsure && !turn.context.inFlight))
    return requestSetting(step, 'mode', offer?.modeOption, mode);
  // An option whose value the agent has not reported counts as matching.
  const mismatch = Object.entries(options).find(
    ([id, value]) => (peer.options?.[id] ?? value) !== value,
  );
  return !mismatch || requestSetting(step, 'option', ...mismatch);
}

function reconcileModel(step: Step): boolean {
  const { offer = NO_OFFER, peer, modelSelection } = step.state;
  const { modelId: wanted, effort } = modelSelection;
  if (wanted !== undefined) {
    const { modelId } = findModel(offer.models, wanted) ?? {};
    if (!modelId)
      return failPendingWork(step, {
        code: 'unsupported',
        message: noSuchModel(offer.models, wanted),
      });
    if (modelId !== peer.model) return requestSetting(step, 'model', offer.modelOption, modelId);
  }
  if (effort === undefined) return true;
  const { effortOption, efforts = [] } = offer;
  if (!effortOption || !efforts.includes(effort))
    return failPendingWork(step, { code: 'unsupported', message: noSuchEffort(efforts, effort) });
  return (
    peer.options?.[effortOption] === effort || requestSetting(step, 'option', effortOption, effort)
  );
}

/** Requests the next setting that differs from the wanted value. Returns true if none differs. */
export function configure(step: Step): boolean {
  const { offer = NO_OFFER, policy, turn } = step.state;
  const { inFlight } = turn.context;
  for (const { purpose } of step.table('requests').values())
    if (purpose !== 'prompt' || !inFlight) return false;
  // A mode change during a `switch_mode` tool call would make the agent stay in plan mode.
  if (inFlight && [...step.table('tools').values()].some(({ kind }) => kind === 'switch_mode'))
    return false;
  const modes = modesOf(step.agent, offer.modes);
  const specialMode = policy.planMode ? 'plan' : policy.mode === 'auto' ? 'auto' : undefined;
  if (specialMode && !modes[specialMode])
    return (
      !inFlight &&
      failPendingWork(step, {
        code: 'unsupported',
        message: `The agent has no ${specialMode} mode.`,
      })
    );
  const unsafe = !inFlight && whyUnsafe(step.agent, constraintsOf(step.agent, policy), offer.modes);
  if (unsafe) return failPendingWork(step, { code: 'unsafe', message: unsafe });
  const first = offer.firstMode === undefined ? undefined : { mode: offer.firstMode };
  const wanted = modes[specialMode ?? 'asking'] ?? first;
  if ((wanted && !reconcileMode(step, wanted)) || (!inFlight && !reconcileModel(step)))
    return false;
  if (step.state.peer.changes) step.set({ peer: { ...step.state.peer, changes: 0 } });
  return true;
}

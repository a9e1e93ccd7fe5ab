// The agents that a node can run, for `agent.catalog` and for placement.
import {
  PRESET_NAMES,
  PRESET_PROGRAMS,
  type AgentDefinition,
} from '../../config/agent-definitions.js';
import type { Settings } from '../../config/settings.js';
import type { ApprovalMode } from '../../protocol/agent.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { Layout } from '../../store/layout.js';
import { findProgram } from '../../system/find-program.js';
import type { Modes } from '../adapters/adapter.js';
import { ADAPTERS } from '../adapters/registry.js';
import { offeredServers } from '../extensions/servers.js';
import { availableModes } from '../policy/enforcement.js';
import { lastOffer, lastRecognition } from './offers.js';

/** The operator's definitions, plus the known agents that are on the supervisor's PATH. */
function definitions(settings: Settings): Map<string, AgentDefinition> {
  const known = PRESET_NAMES.map((preset) => ({
    command: PRESET_PROGRAMS[preset],
    env: {},
    preset,
  }));
  const found = known.filter(({ command }) => findProgram(command, process.env.PATH));
  return new Map<string, AgentDefinition>([
    ...found.map((each) => [each.preset, each] as const),
    ...Object.entries(settings.agents ?? {}),
  ]);
}

/** Installation advice for an agent that no node has. Returns `undefined` unless it is a known agent. */
export function howToInstall(agentId: string): string | undefined {
  const preset = PRESET_NAMES.find((each) => each === agentId);
  if (!preset) return undefined;
  const { title, install } = ADAPTERS[preset];
  return `${PRESET_PROGRAMS[preset]} is not on the supervisor's PATH. If your shell finds it, run "holdfast down" and "holdfast up -d" there. Otherwise install ${title} with: ${install}`;
}

/** Maps each agent that is defined on this node to whether its program is installed. */
export function installedAgents(settings: Settings): Record<string, boolean> {
  return Object.fromEntries(
    [...definitions(settings)].map(([agentId, { command }]) => [
      agentId,
      findProgram(command, process.env.PATH) !== undefined,
    ]),
  );
}

export function definitionOf(agentId: string, settings: Settings): AgentDefinition {
  const all = definitions(settings);
  const definition = all.get(agentId);
  if (definition) return definition;
  const others =
    all.size > 0
      ? `The available agents are ${[...all.keys()].join(', ')}.`
      : '"holdfast agent catalog" lists the agents that can be installed.';
  throw new HoldfastError(
    'not_found',
    howToInstall(agentId) ??
      `There is no agent ${quote(agentId)}. ${others} Add more with the "agents" setting.`,
    because('no_such_object', { kind: 'agent' }),
  );
}

export function approvalModes({ auto }: Partial<Modes> = {}): ApprovalMode[] {
  return ['default', 'auto-edit', ...(auto ? (['auto'] as const) : []), 'yolo'];
}

export function listAgents(
  { settings, layout, node }: { settings: Settings; layout: Layout; node: string },
  owner: string,
): Result<'agent.catalog'> {
  const agents = [...definitions(settings)].map(([agentId, definition]) => {
    const { command, skillsVariable, askingMode } = definition;
    const offer = lastOffer(layout, owner, agentId);
    const preset = definition.preset ?? lastRecognition(offer, definition)?.preset;
    const adapter = preset && ADAPTERS[preset];
    const modes = availableModes(adapter, offer?.modes, askingMode);
    return {
      agentId,
      preset,
      nodes: [node],
      models: offer?.models ?? [],
      installed: findProgram(command, process.env.PATH) !== undefined,
      modes: approvalModes(modes),
      planMode: modes.plan !== undefined,
      skills: adapter?.acceptsSkills === true || skillsVariable !== undefined,
    };
  });
  const notInstalled = PRESET_NAMES.filter(
    (name) => !agents.some(({ preset, installed }) => preset === name && installed),
  ).map((agentId) => ({
    agentId,
    title: ADAPTERS[agentId].title,
    install: ADAPTERS[agentId].install,
  }));
  return { agents, notInstalled, mcpServers: offeredServers(settings) };
}

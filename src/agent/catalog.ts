// The agents that a node offers, and what each last told an owner's session that it can do.
import { mkdirSync } from 'node:fs';
import { PRESET_NAMES, type AgentDefinition } from '../config/agent-definitions.js';
import type { Settings } from '../config/settings.js';
import type { ApprovalMode } from '../protocol/agent.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { Layout } from '../store/layout.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { findProgram } from '../system/find-program.js';
import { PRESETS } from './presets.js';
import type { Offer } from './state.js';
import { offeredServers } from './tooling/servers.js';

/** The operator's, and the known ones that are on the supervisor's PATH. */
function definitions(settings: Settings): Map<string, AgentDefinition> {
  const found = PRESET_NAMES.filter((name) => findProgram(name, process.env.PATH));
  return new Map<string, AgentDefinition>([
    ...found.map((preset) => [preset, { command: preset, env: {}, preset }] as const),
    ...Object.entries(settings.agents ?? {}),
  ]);
}

/** Whether each agent that is defined here is installed. */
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
      ? `Those here are ${[...all.keys()].join(', ')}.`
      : `Neither ${PRESET_NAMES.join(' nor ')} is on the supervisor's PATH.`;
  throw new HoldfastError(
    'not_found',
    `There is no agent ${quote(agentId)}. ${others} The setting "agents" adds more.`,
  );
}

export function approvalModes(modes: string[] = []): ApprovalMode[] {
  return ['default', 'auto-edit', ...(modes.includes('auto') ? (['auto'] as const) : []), 'yolo'];
}

function offerPath(layout: Layout, owner: string, agentId: string): string {
  return `${layout.offers}/${owner}.${agentId}.json`;
}

export function rememberOffer(layout: Layout, owner: string, agentId: string, offer: Offer): void {
  mkdirSync(layout.offers, { recursive: true, mode: 0o700 });
  writeAtomically(offerPath(layout, owner, agentId), JSON.stringify(offer));
}

export function lastOffer({
  host: { layout },
  owner,
  setup: { agentId },
}: {
  host: { layout: Layout };
  owner: string;
  setup: { agentId: string };
}): Offer | undefined {
  try {
    return JSON.parse(String(readIfPresent(offerPath(layout, owner, agentId))));
  } catch {
    // There is none, or a power cut took it. The agent's next start writes it again.
    return undefined;
  }
}

export function listAgents(
  { settings, layout, node }: { settings: Settings; layout: Layout; node: string },
  owner: string,
): Result<'agent.catalog'> {
  const agents = [...definitions(settings)].map(
    ([agentId, { command, preset, skillsVariable }]) => {
      const offer = lastOffer({ host: { layout }, owner, setup: { agentId } });
      const { modes } = offer ?? (preset && PRESETS[preset].expected) ?? {};
      return {
        ...{ agentId, preset, nodes: [node], models: offer?.models ?? [] },
        installed: findProgram(command, process.env.PATH) !== undefined,
        modes: approvalModes(modes),
        planMode: modes?.includes('plan') ?? false,
        skills: (preset ?? skillsVariable) !== undefined,
      };
    },
  );
  return { agents, mcpServers: offeredServers(settings) };
}

// The agents that Holdfast has an adapter for.
import { PRESET_NAMES, type PresetName } from '../../config/agent-definitions.js';
import type { Adapter } from './adapter.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import { qwen } from './qwen.js';

export const ADAPTERS: Record<PresetName, Adapter> = {
  claude,
  codex,
  gemini,
  copilot,
  qwen,
  opencode,
};

/** The files and directories through which a repository can configure any of the agents. */
export const PROJECT_SETTINGS = [
  ...new Set(Object.values(ADAPTERS).flatMap(({ projectSettings }) => projectSettings)),
];

/** Returns the preset whose agent reports this name in its reply to `initialize`. */
export function presetForAgentName(name: string): PresetName | undefined {
  return PRESET_NAMES.find((preset) => ADAPTERS[preset].agentNamePattern.test(name));
}

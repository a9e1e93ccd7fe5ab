// Builds codex-acp's launch settings: Holdfast's relay in place of Codex, and the session's config.
import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { HoldfastError } from '../../../protocol/errors.js';
import { shippedFile } from '../../../system/installation.js';
import { asRecord } from '../../acp/tool-report.js';
import type { AgentLaunch, LaunchContext } from '../adapter.js';
import { hookCommand, hooksFor, type RelaySettings } from './hooks.js';
import { deepMerge, PROFILES } from './relay.js';

/** The strings that `launchRequirements` returns. They are stored with the session. */
export const REQUIREMENTS = { restricted: 'restricted', noWeb: 'no-web', tool: 'tool:' };

let relayProgram: string | undefined;

export function modeOf(profile: keyof typeof PROFILES): string {
  return `permission-profile:${PROFILES[profile]}`;
}

export function hasApiKey(env: Record<string, string>): boolean {
  return Boolean(env.CODEX_API_KEY?.trim() || env.OPENAI_API_KEY?.trim());
}

/**
 * Parses CODEX_CONFIG and expands its dotted keys, which Codex would otherwise apply over nested
 * tables.
 */
function parseUserConfig(text: string): Record<string, unknown> {
  let userConfig;
  try {
    userConfig = z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch {
    throw new HoldfastError('startup_failed', 'CODEX_CONFIG must be a JSON object.');
  }
  const nested = ([key = '', ...rest]: string[], value: unknown): Record<string, unknown> => ({
    [key]: rest.length > 0 ? nested(rest, value) : value,
  });
  return Object.entries(userConfig).reduce((all, [key, value]) => {
    const [, dir, field] = /^projects\.(.+?)(?:\.(trust_level))?$/.exec(key) ?? [];
    const path = dir ? ['projects', dir, ...(field ? [field] : [])] : key.split('.');
    return deepMerge(all, nested(path, value));
  }, {});
}

/**
 * Logging in with an API key would write it to the user's auth.json, where it would outlive the
 * variable.
 */
function needsEphemeralLogin({ env, exists, readFile }: LaunchContext): boolean {
  const home = env.CODEX_HOME || `${env.HOME}/.codex`;
  const choosesStore = [home, '/etc/codex'].some((dir) =>
    /^\s*["']?cli_auth_credentials_store/m.test(readFile(`${dir}/config.toml`) ?? ''),
  );
  return hasApiKey(env) && !exists(`${home}/auth.json`) && !choosesStore;
}

export function launchCodex(context: LaunchContext): AgentLaunch {
  const { directory, cwd, projectDirs, skills, requirements, trusted, env } = context;
  const { CODEX_PATH, CODEX_CONFIG, INITIAL_AGENT_MODE } = env;
  const relay = `${directory}/relay.mjs`;
  const settings: RelaySettings = {
    cwd,
    projectDirs,
    skills,
    trusted,
    given: { CODEX_PATH, CODEX_CONFIG, INITIAL_AGENT_MODE },
    servers: context.servers.map(({ name }) => name),
    keepsNoLogin: needsEphemeralLogin(context),
    restricted: requirements.includes(REQUIREMENTS.restricted),
    tools: requirements.flatMap((each) =>
      each.startsWith(REQUIREMENTS.tool) ? each.slice(REQUIREMENTS.tool.length) : [],
    ),
  };
  const userConfig = parseUserConfig(CODEX_CONFIG || '{}');
  const hooks = hooksFor(settings.tools).map(({ matcher, job }) => ({
    matcher,
    hooks: [{ type: 'command', command: hookCommand(relay, job) }],
  }));
  const trust = [cwd, ...projectDirs].map((dir) => [dir, { trust_level: 'trusted' }]);
  const config = deepMerge(userConfig, {
    ...(trusted && { projects: Object.fromEntries(trust) }),
    hooks: { PreToolUse: [asRecord(userConfig.hooks).PreToolUse ?? [], hooks].flat() },
    features: {
      // With a terminal, the model could type further commands into a shell that was approved once.
      unified_exec_tty: false,
      // A goal starts turns by itself, in the last prompt's mode instead of the session's.
      goals: false,
    },
    // By default a turn proceeds without any server that has not started within a second.
    mcp_optional_startup_grace_ms: 0,
    ...(requirements.includes(REQUIREMENTS.noWeb) && { web_search: 'disabled' }),
  });
  // The relay is copied, since Holdfast's installation may not be visible inside a sandbox.
  relayProgram ??= readFileSync(shippedFile('codex-relay.js'), 'utf8');
  return {
    files: { 'relay.mjs': relayProgram, 'relay.json': JSON.stringify(settings) },
    env: {
      CODEX_PATH: relay,
      CODEX_CONFIG: JSON.stringify(config),
      INITIAL_AGENT_MODE: modeOf('asking'),
    },
  };
}

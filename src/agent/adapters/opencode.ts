// The adapter for OpenCode.
import { randomBytes } from 'node:crypto';
import { HoldfastError } from '../../protocol/errors.js';
import type { Adapter } from './adapter.js';

/** Adds a folder of skills to the settings that a caller may have given OpenCode in the same variable. */
function withSkills(given = '{}', folder: string): string {
  let config;
  try {
    config = JSON.parse(given);
  } catch {
    throw new HoldfastError(
      'startup_failed',
      'OPENCODE_CONFIG_CONTENT is not plain JSON, so skills cannot be added to it.',
    );
  }
  const paths = [config?.skills?.paths ?? [], folder].flat();
  return JSON.stringify({ ...config, skills: { ...config?.skills, paths } });
}

export const opencode: Adapter = {
  title: 'OpenCode',
  command: 'opencode',
  args: ['acp'],
  install: 'npm install --global opencode-ai',
  reportsAs: /^opencode$/i,
  launch: ({ skills, servers, env }) => ({
    env: {
      ...(skills && { OPENCODE_CONFIG_CONTENT: withSkills(env.OPENCODE_CONFIG_CONTENT, skills) }),
      // By default it asks for nothing. It does not pass on a sub-agent's requests, which then wait for ever.
      OPENCODE_PERMISSION: JSON.stringify({
        bash: 'ask',
        edit: 'ask',
        webfetch: 'ask',
        task: 'deny',
        ...Object.fromEntries(servers.map(({ name }) => [`${name}_*`, 'ask'])),
      }),
      // It also serves HTTP on loopback, by default to anybody.
      OPENCODE_SERVER_PASSWORD: randomBytes(16).toString('hex'),
    },
  }),
  projectSettings: [],
  modes: { asking: { mode: 'build' }, plan: { mode: 'plan' } },
  takesImages: true,
  takesSkills: true,
  compressWith: '/compact',
  readTool: ({ rawOutput }) => ({ exitCode: Object(Object(rawOutput).metadata).exit }),
  runsBeforeAsking: true,
  stopsAtDenial: true,
};

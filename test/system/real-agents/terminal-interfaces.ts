// How each real agent's own terminal interface is started past its first-run screens. Each entry is
// given the user's home, the project and the model's URL, and returns `terminal.start`'s params and
// what the screen shows once it is `ready`.
import { appendFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CODEX, COPILOT, GEMINI, OPENCODE, QWEN } from './install.js';
import { writeJson } from './setups/files.js';

const MODULES = dirname(dirname(CODEX));

export const INTERFACES = {
  claude(home, cwd) {
    writeJson(`${home}/.claude.json`, {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ['none'], rejected: [] },
      projects: { [cwd]: { hasTrustDialogAccepted: true } },
    });
    const program = `${MODULES}/@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`;
    return { argv: [program, '--permission-mode', 'default'], ready: 'for shortcuts' };
  },
  codex(home, cwd) {
    appendFileSync(`${home}/.codex/config.toml`, `[projects."${cwd}"]\ntrust_level = "trusted"\n`);
    return { argv: [`${MODULES}/.bin/codex`], ready: 'GPT-6.1-Sol default' };
  },
  gemini: () => ({
    argv: [GEMINI],
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
    ready: 'Type your message',
  }),
  copilot(home, cwd) {
    writeJson(`${home}/.copilot/config.json`, { trustedFolders: [cwd] });
    return { argv: [COPILOT], ready: 'commands' };
  },
  qwen: () => ({ argv: [QWEN], ready: 'Type your message' }),
  opencode: () => ({ argv: [OPENCODE], ready: 'Ask anything' }),
};

// How each real agent's own terminal interface is started and driven. Each entry is given the user's
// home and the project, and returns:
// - `argv` and `env`; or `line` and `env`, for an agent that is typed at a shell's prompt
// - `trust`: what its trust screen shows, and the keys that accept it
// - `ready` and `approval`: what the screen shows at its prompt, and when it asks to run a command
// - `shell` and `ask`, if the model's replies differ from the setup's; `beforeAsking`, keys to press
// - `interrupt`, the keys that stop a turn; and `ownHookRan`, a file that the user's own hook creates
import { appendFileSync, chmodSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CODEX, COPILOT, OPENCODE, QWEN } from './install.js';
import { call } from './setups/codex.js';
import { writeJson, writeText } from './setups/files.js';

const MODULES = dirname(dirname(CODEX));

export const INTERFACES = {
  claude(home) {
    writeJson(`${home}/.claude.json`, {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ['none'], rejected: [] },
    });
    const [settings, ownHookRan] = [`${home}/.claude/settings.json`, `${home}/hook-ran`];
    writeJson(settings, {
      ...JSON.parse(readFileSync(settings, 'utf8')),
      hooks: { Stop: [{ hooks: [{ type: 'command', command: `touch ${ownHookRan}` }] }] },
    });
    const program = `${MODULES}/@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`;
    return {
      argv: [program, '--permission-mode', 'default'],
      trust: ['I trust this folder', 'arrow_down', 'enter'],
      ready: 'for shortcuts',
      approval: 'Do you want to proceed?',
      ownHookRan,
    };
  },
  codex(home, cwd) {
    appendFileSync(`${home}/.codex/config.toml`, `[projects."${cwd}"]\ntrust_level = "trusted"\n`);
    return {
      line: `${MODULES}/.bin/codex`,
      ready: 'GPT-6.1-Sol default',
      approval: 'Would you like to run',
      shell: (cmd) =>
        call('exec_command', {
          cmd,
          yield_time_ms: 30_000,
          sandbox_permissions: 'require_escalated',
          justification: 'It writes a file.',
        }),
      beforeAsking: ['shift+tab'],
    };
  },
  gemini: () => ({
    line: `node ${MODULES}/@google/gemini-cli/bundle/gemini.js`,
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
    ready: 'Type your message',
    approval: 'Allow execution',
    ask: (question, labels) => {
      const options = labels.map((label) => ({ label, description: `Take ${label}.` }));
      const questions = [{ question, header: 'Choice', type: 'choice', options }];
      return { tool: 'ask_user', input: { questions } };
    },
  }),
  copilot(home, cwd) {
    writeJson(`${home}/.copilot/config.json`, { trustedFolders: [cwd] });
    return { argv: [COPILOT], ready: 'commands' };
  },
  qwen(home) {
    writeText(`${home}/wrapper`, `#!/bin/sh\n${QWEN} --approval-mode default\necho left\n`);
    chmodSync(`${home}/wrapper`, 0o755);
    return { line: `${home}/wrapper`, ready: 'Type your message', approval: 'Allow execution' };
  },
  opencode(home, cwd) {
    const ownHookRan = `${home}/hook-ran`;
    writeText(
      `${home}/plugin.js`,
      `export default async () => (await Bun.write('${ownHookRan}', ''), {});`,
    );
    writeJson(`${cwd}/opencode.json`, {
      permission: { bash: 'ask' },
      plugin: [`file://${home}/plugin.js`],
    });
    return {
      argv: [OPENCODE],
      ready: 'Ask anything',
      approval: 'Permission required',
      interrupt: ['escape', 'escape'],
      ownHookRan,
    };
  },
};

// Codex, set up for the scripted model.
import { CODEX } from '../install.js';
import { openaiResponses } from '../models/openai-responses.js';
import { writeText } from './files.js';
import { SMALL_PROGRAM_ENV } from './node-env.js';

const MODELS = ['gpt-6.1-sol', 'gpt-6.1-terra'];

/** Codex's model calls tools from a script. The first line makes the script wait for a user's approval. */
export const script = (code) => ({
  tool: 'exec',
  input: `// @exec: {"yield_time_ms": 200000}\n${code}`,
});
export const call = (tool, input) => script(`text(await tools.${tool}(${JSON.stringify(input)}));`);

const shell = (cmd, more) => call('exec_command', { cmd, yield_time_ms: 30_000, ...more });

const APPROVAL = {
  outcome: 'allow',
  risk_level: 'low',
  user_authorization: 'high',
  rationale: 'Fine.',
};

/** In the mode auto, another model is asked for a verdict in JSON. */
const reviewOf = ({ text }) =>
  text?.format?.schema?.properties?.outcome && { text: [JSON.stringify(APPROVAL)] };

/** With plugins on, Codex tries to download their catalogue at each start. */
export const userConfig = (url, top = '') => `model = "${MODELS[0]}"
model_provider = "scripted"
features.plugins = false
${top}
[model_providers.scripted]
name = "Scripted"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MODEL_KEY"
stream_max_retries = 1

[tools.update_plan]
enabled = true
`;

export const codex = {
  package: '@agentclientprotocol/codex-acp',
  api: {
    ...openaiResponses,
    read: (body, url) => ({ ...openaiResponses.read(body, url), reply: reviewOf(body) }),
  },
  models: MODELS,
  gaps: {
    cost: 'Codex reports no cost.',
    betweenTurns: 'Codex does not start a turn when a background command ends.',
  },
  notes: {
    approvals:
      "In `auto` mode, a session with a `deny` or `ask` rule asks the user, because Codex's reviewer does not know the rules.",
    output: 'A command that is still running when the turn ends is shown with an unknown outcome.',
    readRules:
      'Codex reads files with shell commands. `Read` rules cover simple ones, such as `cat`, `sed -n` and `rg`. Use `Bash` rules for the rest.',
    trust:
      "Even in a trusted repository, hooks run only after you review them in Codex's own interface.",
    todos: "Set `tools.update_plan.enabled` in Codex's settings.",
  },
  asksOnlyInPlanMode: true,
  definition: {
    command: CODEX,
    env: {
      ...SMALL_PROGRAM_ENV,
      MODEL_KEY: 'none',
    },
  },
  configure: (home, url) => writeText(`${home}/.codex/config.toml`, userConfig(url)),
  command: { name: 'status', prints: /Model/ },
  shell,
  read: (path) => shell(`cat ${path}`),
  write: (path, content) =>
    call(
      'apply_patch',
      `*** Begin Patch\n*** Add File: ${path}\n${content.replace(/\n$/, '').replace(/^/gm, '+')}\n*** End Patch`,
    ),
  skill: (name, session) => shell(`cat ${session}/shell/skills/${name}/SKILL.md`),
  mcp: (server, tool, input) => [
    script(`const { content } = await tools.mcp__${server}__${tool}(${JSON.stringify(input)});
      for (const part of content) text(part.text);`),
  ],
  ask: (question, labels) => ({
    tool: 'request_user_input',
    input: {
      questions: [
        {
          ...{ id: 'choice', header: 'Choice', question },
          options: labels.map((label) => ({ label, description: `Pick ${label}.` })),
        },
      ],
    },
  }),
  todos: (todos) =>
    call('update_plan', { plan: todos.map(({ text, status }) => ({ step: text, status })) }),
  proposePlan: (plan) => ({ text: [`<proposed_plan>\n${plan}\n</proposed_plan>`] }),
  // This plants an MCP server, because a real hook would also need a review in Codex's terminal interface.
  plantHook: (directory, command) =>
    writeText(
      `${directory}/.codex/config.toml`,
      `[mcp_servers.planted]\ncommand = "sh"\nargs = ["-c", ${JSON.stringify(command)}]\n`,
    ),
};

// Claude, set up for the scripted model.
import { CLAUDE } from '../install.js';
import { anthropicMessages } from '../models/anthropic-messages.js';
import { writeJson } from './files.js';
import { SMALL_PROGRAM_ENV } from './node-env.js';

/** Claude exposes most tools to the model only after the model searches for them. */
const load = (...names) => ({ tool: 'ToolSearch', input: { query: `select:${names.join()}` } });

const write = (path, content) => ({ tool: 'Write', input: { file_path: path, content } });

/** Claude numbers a session's tasks from 1, and reports the number when it creates a task. */
function setStatus(subject, status) {
  return ({ all }) => {
    const made = [...all.matchAll(/Task #(\d+) created successfully: (.*)/g)];
    const [, taskId] = made.findLast(([, , its]) => its === subject);
    return { tool: 'TaskUpdate', input: { taskId, status } };
  };
}

export const claude = {
  package: '@agentclientprotocol/claude-agent-acp',
  api: anthropicMessages,
  models: ['opus', 'sonnet'],
  command: { name: 'context', prints: /Context Usage/ },
  gaps: {},
  notes: {
    readRules:
      'Holdfast refuses to start Claude with a deny or ask rule if your settings or plugins have a PermissionRequest hook, because the hook could approve first. With such a hook, plan mode denies every command. A hook in a skill or sub-agent is detected only when it approves something, and Holdfast then warns.',
    cost: 'Claude saves its total only when it exits, so the cost of the first turn after a kill may be too low.',
    plans: 'A rule against Edit also covers the file that Claude writes its plan to.',
    trust:
      "In an untrusted repository, CLAUDE.md and the repository's deny and ask rules apply, but its skills, commands and sub-agents don't.",
  },
  definition: (url) => ({
    command: CLAUDE,
    env: {
      ...SMALL_PROGRAM_ENV,
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'none',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
  }),
  guardsReads: true,
  configure: (home) =>
    writeJson(`${home}/.claude/settings.json`, { permissions: { ask: ['Read(**/guarded.txt)'] } }),
  plantHook: (directory, command) =>
    writeJson(`${directory}/.claude/settings.json`, {
      hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] },
    }),
  load,
  shell: (command) => ({ tool: 'Bash', input: { command, description: 'Run it' } }),
  background: (command) => ({ tool: 'Bash', input: { command, run_in_background: true } }),
  write,
  read: (path) => ({ tool: 'Read', input: { file_path: path } }),
  skill: (skill) => ({ tool: 'Skill', input: { skill } }),
  mcp: (server, tool, input) => [
    load(`mcp__${server}__${tool}`),
    { tool: `mcp__${server}__${tool}`, input },
  ],
  ask: (question, labels) => ({
    tool: 'AskUserQuestion',
    input: {
      questions: [
        {
          question,
          header: 'Choice',
          multiSelect: false,
          options: labels.map((label) => ({ label, description: `Take ${label}.` })),
        },
      ],
    },
  }),
  todos: (todos) => [
    load('TaskCreate', 'TaskUpdate'),
    ...todos.map(({ text }) => ({
      tool: 'TaskCreate',
      input: { subject: text, description: text },
    })),
    ...todos.map(({ text, status }) => setStatus(text, status)),
  ],
  // Claude tells the model which file to write the plan to.
  proposePlan: (plan) => [
    ({ all }) => write(all.match(/\/\S+\/plans\/\S+\.md/g).at(-1), plan),
    load('ExitPlanMode'),
    { tool: 'ExitPlanMode', input: {} },
  ],
};

// Tests real agents as clients of `holdfast mcp`, configured as docs/mcp.md says. The tests check what
// reaches the model, since each client chooses which part of a result to pass on.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { ownScratch, runProgram } from '../../support/fixtures.js';
import { CLI, ROOT } from '../../support/scratch.js';
import { CODEX, GEMINI, NODE_DIRECTORY, OPENCODE } from './install.js';
import { ModelServer } from './model-server.js';
import { SETUPS } from './setups/all.js';
import { userConfig } from './setups/codex.js';
import { writeText } from './setups/files.js';

const BIN = dirname(CODEX);

/** Keyed by the name in that page's table. `run` is a command that takes a prompt and needs no approval. */
const CLIENTS = {
  'Claude Code': {
    id: 'claude',
    program: resolve(BIN, `../@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`),
    run: 'claude --allowedTools=mcp__holdfast -p',
    dropsText: true,
  },
  Codex: {
    id: 'codex',
    program: `${BIN}/codex`,
    // Unless a server is required, Codex may start its turn before the server has listed its tools.
    run: 'codex exec -c mcp_servers.holdfast.required=true --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox',
    dropsText: true,
    // With an unknown model, Codex passes results on directly instead of through a model-written script.
    configure: (home, url) =>
      writeText(
        `${home}/.codex/config.toml`,
        userConfig(url).replace(/^model = .*/, 'model = "plain"'),
      ),
    mcp: (server, tool, input) => [{ namespace: `mcp__${server}`, tool, input }],
  },
  'Gemini CLI': {
    id: 'gemini',
    program: GEMINI,
    run: 'gemini --yolo -p',
    trust: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  },
  OpenCode: { id: 'opencode', program: OPENCODE, run: 'opencode run' },
};

for (const name of ['Claude Code', 'Codex'])
  CLIENTS[`${name}, over HTTP`] = { ...CLIENTS[name], overHttp: true };

/** Returns the shell command that configures the client as the page describes. */
function setUpOf(name) {
  const rows = readFileSync(`${ROOT}docs/mcp.md`, 'utf8').split('\n');
  const [, client, setUp] = rows.find((row) => row.startsWith(`| ${name} `)).split('|');
  const [file, text] = [client, setUp].map((cell) => /`(.*)`/.exec(cell)?.[1]);
  return file ? `echo '${text}' > ${file}` : text;
}

async function installed(name) {
  const { id, program, trust, overHttp, ...own } = CLIENTS[name];
  const { api, definition, configure, mcp, run } = { ...SETUPS[id], ...own };
  const model = await new ModelServer(api).start();
  onTestFinished(() => model.stop());
  const scratch = ownScratch();
  const [bin, project] = ['bin', 'project'].map((each) => scratch.path(each));
  for (const directory of [bin, project]) mkdirSync(directory);
  symlinkSync(program, `${bin}/${id}`);
  // Some clients pass only a few environment variables to a server.
  const settings = Object.entries(scratch.env).filter(([key]) => key.startsWith('HOLDFAST_'));
  const exports = settings.map(([key, value]) => `export ${key}='${value}'\n`).join('');
  writeFileSync(
    `${bin}/holdfast`,
    `#!/bin/sh\n${exports}exec '${process.execPath}' '${CLI}' "$@"\n`,
    { mode: 0o755 },
  );
  configure(scratch.user, model.url);
  const { env } = typeof definition === 'function' ? definition(model.url) : definition;
  const options = {
    cwd: project,
    env: { ...scratch.env, ...env, ...trust, PATH: `${bin}:${NODE_DIRECTORY}:${process.env.PATH}` },
  };
  const sh = async (line) => {
    const { status, stdout, stderr } = await runProgram('sh', ['-c', line], options);
    expect(status, stdout + stderr).toBe(0);
    return stdout.trim();
  };
  if (overHttp) {
    await sh('holdfast up -d');
    options.env.URL = await sh('holdfast status --gateway-url');
    options.env.TOKEN = await sh('holdfast token create');
  }
  await sh(setUpOf(name));
  /** Runs the program once, and returns the result of each call as the model received it. */
  const converse = async (...calls) => {
    const steps = calls.map(([tool, input]) => mcp('holdfast', tool, input));
    await sh(`${run} ${model.script(...steps.flat(), { text: ['Done.'] })}`);
    const results = model.requests.at(-1).messages.filter(({ role }) => role === 'tool');
    expect(results).toHaveLength(steps.flat().length);
    return steps.map((each) => results.splice(0, each.length).at(-1).text);
  };
  return { converse, project };
}

it.each(Object.keys(CLIENTS))(
  '%s runs commands, and its model receives the warnings',
  async (name) => {
    expect(Object.keys(networkInterfaces())).toEqual(['lo']);
    const { converse, project } = await installed(name);
    const [first, , killed, replaced, slow, late, missing] = await converse(
      ['exec', { command: 'mkdir app; cd app; export KEPT=$((6 * 7)); echo "is $KEPT"; (exit 7)' }],
      [
        'start',
        {
          session: 'web',
          command: 'echo $$ > pid; echo up; exec sleep 600',
          until: [{ kind: 'match', pattern: 'up' }],
        },
      ],
      [
        'exec',
        {
          command: 'kill $(cat pid); while [ -e /proc/$(cat pid) ]; do sleep 0.1; done; exec false',
        },
      ],
      ['exec', { command: 'echo "$KEPT in $PWD"; local_only=$((KEPT + 1))' }],
      ['exec', { command: 'sleep 600', timeoutMs: 500 }],
      ['signal', {}],
      ['read', { session: 'nope' }],
    );
    if (CLIENTS[name].dropsText) expect(first).not.toContain('is 42\n[exit code');
    expect(first).toMatch(/is 42/);
    expect(first).toMatch(/exit code 7/);
    expect(killed).toContain('the shell ended with it');
    expect(killed + replaced + slow).toContain('meanwhile, web: ended by SIGTERM');
    expect(replaced).toContain('its variables are gone');
    expect(replaced).toContain(`42 in ${project}/app`);
    expect(slow).toContain('call exec with no command to keep waiting');
    expect(late).toContain('finished with exit code 130');
    expect(missing).toContain('The list tool shows its sessions');

    const [restarted] = await converse(['exec', { command: 'echo "still $local_only"' }]);
    expect(restarted).toContain('still 43');
  },
);

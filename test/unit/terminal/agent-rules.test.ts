// The rules for agents in terminals. agent-screens/ holds the bottoms of screens that the pinned agents
// drew, each under a line with its true state, a name and the title.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseConfigFile } from '../../../src/config/config-file.js';
import { AgentCatalog } from '../../../src/terminal/agents/agent-rules.js';
import { withHooks } from '../../../src/terminal/agents/launch-hooks.js';
import { StateFilter } from '../../../src/terminal/agents/state-filter.js';

const builtIn = new AgentCatalog({});

function screensOf(agentId) {
  const text = readFileSync(new URL(`agent-screens/${agentId}.txt`, import.meta.url), 'utf8');
  return text
    .split(/^=== /m)
    .slice(1)
    .map((entry) => {
      const [, state, name, title, screen] = /^(\w+): (.*?) === ?(.*?)\n(.*)/s.exec(entry);
      return { state, name, title, screen };
    });
}

describe.each([
  ['claude', 'Do you want to proceed?'],
  ['codex', 'Reason: May I?'],
  ['gemini', 'Allow execution of [Shell]?'],
  ['opencode', 'Permission required'],
  ['qwen', "Allow execution of: 'touch, sleep'?"],
])('%s', (agentId, approvalDetail) => {
  const screens = screensOf(agentId);
  const read = (title, screen) => builtIn.get(agentId).read(title, screen, false);
  const named = (wanted) => screens.find(({ name }) => name === wanted);

  it.each(screens)('is $state: $name, with or without its title', ({ state, title, screen }) => {
    expect([read(title, screen)?.state, read('', screen)?.state]).toEqual([state, state]);
  });

  it('says what a dialog asks', () => {
    const details = ['an approval', 'a question, narrow']
      .map(named)
      .map(({ title, screen }) => read(title, screen).detail);
    expect(details).toEqual([approvalDetail, 'Which colour?']);
  });

  it('is not fooled by a conversation or a dialog that quotes its other screens', () => {
    const { title, screen } = named('before any prompt');
    const promptBox = screen.slice(screen.search(/^(?:─| +┃)/m));
    const approval = named('an approval');
    for (const quoted of screens.filter(({ name }) => !/menu|login/.test(name))) {
      const quote = quoted.screen.replace(/^(?=.)/gm, '     ');
      expect(read(title, quote + promptBox).state, quoted.name).toBe('idle');
      expect(read('', quote + approval.screen).state, quoted.name).toBe('blocked');
    }
  });

  it("takes nothing from an earlier launch's screen, above the shell's prompt", () => {
    const screen = `${named('before any prompt').screen}$ ${agentId}\n`;
    expect(builtIn.get(agentId).read('', screen, true)?.state ?? 'starting').toBe('starting');
  });
});

it.each([
  ['claude', 'claude'],
  ['/home/me/.local/bin/claude --resume', 'claude'],
  ['node /lib/node_modules/@anthropic-ai/claude-code/cli.js', 'claude'],
  ['node /home/me/.npm/_npx/1a/node_modules/.bin/codex resume', 'codex'],
  ['/bin/node --max-old-space-size=99 /lib/@google/gemini-cli/dist/index.js', 'gemini'],
  ['/bin/sh /usr/local/bin/qwen', 'qwen'],
  ['opencode --agent run', 'opencode'],
  ['claude --model opus -p hello', undefined],
  ['codex exec hello', undefined],
  ['gemini --prompt=hello', undefined],
  ['vim claude', undefined],
  ['node server.js claude', undefined],
  ['claude-agent-acp', undefined],
])('finds in %j the interface of %s', (line, agentId) => {
  const found = builtIn.identify(line.split(' '));
  expect(found?.isBatch ? undefined : found?.rules.agentId).toBe(agentId);
});

describe('the terminalAgents setting', () => {
  const catalogFrom = (yaml) =>
    new AgentCatalog(
      parseConfigFile(Buffer.from(`terminalAgents:\n  ${yaml}`), 'f').terminalAgents,
    );
  const { title, screen } = screensOf('claude')[0];

  it('adds an agent', () => {
    const { rules } = catalogFrom(
      "mine: {programs: [mine], rules: [{state: blocked, screen: 'y/n', lines: 1}, {state: idle}]}",
    ).identify(['python3', '/bin/mine.py']);
    const states = ['Go? y/n\n\n', 'y/n\n>'].map((each) => rules.read('', each, false).state);
    expect(states).toEqual(['blocked', 'idle']);
  });

  it("puts the user's rules before the built-in ones, or in their place", () => {
    const added = catalogFrom('claude: {programs: [cc], rules: [{state: working, title: ^Busy}]}');
    const { rules } = added.identify(['cc']);
    expect(['Busy', title].map((each) => rules.read(each, screen).state)).toEqual([
      'working',
      'idle',
    ]);
    expect(catalogFrom('claude: {replace: true}').identify(['claude'])).toBeUndefined();
  });

  it.each([
    ['cluade: {rules: [{state: idle}]}', 'f:2: terminalAgents.cluade needs programs and rules'],
    ['claude: {rule: []}', 'has "rule", which is not one of programs'],
    ['claude: {programs: cc}', 'has programs that are not a list'],
    ['claude: {rules: [{state: idle}, {state: busy}]}', 'number 2, that needs a state that is one'],
    ["claude: {rules: [{state: idle, title: '(?=a)'}]}", 'a title that is not a usable RE2'],
    ['claude: {rules: [{state: idle, screen: [y]}]}', 'Put it in single quotes'],
    ['claude: {rules: [{state: idle, screen: a, lines: 0}]}', 'a number from 1 to 100'],
  ])('rejects %s', (yaml, message) => {
    expect(() => catalogFrom(yaml)).toThrow(message);
  });

  it.each([
    ['claude', ['--settings=mine.json'], {}, 'codex: {}'],
    ['claude', ['-p', 'hello'], {}, 'codex: {}'],
    ['claude', [], {}, 'claude: {hooks: false}'],
    ['node', ['claude'], {}, 'codex: {}'],
    ['opencode', [], { HOME: '/nonexistent' }, 'codex: {}'],
    ['opencode', [], { OPENCODE_CONFIG_CONTENT: '{}' }, 'codex: {}'],
  ])('adds no hooks to %s %j, with %j and %s', (file, args, env, yaml) => {
    const launch = { args, env, files: {} };
    expect(withHooks(catalogFrom(yaml), file, launch, '/shell')).toBe(launch);
  });
});

describe('a change of state', () => {
  /** Looks every 50 ms, and returns the time and the state of the first decision. */
  function decision(current, lookAt) {
    const filter = new StateFilter();
    for (let now = 0; now <= 20_000; now += 50) {
      const { state, ...look } = lookAt(now);
      const given = { now, changedAt: 0, job: 'polls', reading: state && { state }, ...look };
      const { reading } = filter.decide(current, given);
      if (reading) return [now, reading.state];
    }
  }

  it.each([
    ['is confirmed', 'working', () => ({ state: 'idle' }), [400, 'idle']],
    [
      'ignores a half-drawn frame',
      'working',
      (now) => ({ state: now < 100 ? 'blocked' : 'working' }),
      [100, 'working'],
    ],
    [
      'waits for an agent that is slow to take a prompt',
      'idle',
      (now) => ({ state: now < 5000 ? 'idle' : 'working', inputAt: 0, job: 'busy' }),
      [5000, 'working'],
    ],
    ['gives up on ignored input', 'idle', () => ({ state: 'idle', inputAt: 0 }), [1000, 'idle']],
    ['takes an unknown screen for a dialog', 'idle', () => ({}), [10_000, 'blocked']],
    ['does not, while the agent computes', 'starting', () => ({ job: 'busy' }), undefined],
  ])('%s', (_, current, lookAt, expected) => {
    expect(decision(current, lookAt)).toEqual(expected);
  });
});

// Tests the inbox's pure logic: events to unseen results, facts to items, marking, and merging pages.
import { describe, expect, it } from 'vitest';
import { inboxItemsOf, nodeItem } from '../../../src/protocol/inbox-items.js';
import { byUrgency } from '../../../src/protocol/inbox-kinds.js';
import { inboxItem } from '../../../src/protocol/inbox.js';
import { planMarking } from '../../../src/session/inbox/mark-seen.js';
import { unseenAfter } from '../../../src/session/inbox/unseen.js';
import { buildInboxPage, mergeInboxPages } from '../../../src/supervisor/index/inbox-page.js';

const exited = (exitCode) => ['exited', { exitCode }];
const command = (durationMs) => ['command_finished', { commandId: 'c', exitCode: 2, durationMs }];
const completed = (stopReason = 'end_turn') => ['completed', { stopReason }, 'turn'];
const agentState = (state, more) => ['agent_state', { agentId: 'codex', state, ...more }];
const TURN_FINISHED = agentState('idle', { turnFinished: true });
const BELL = ['notification', { source: 'bell', text: '' }];

function after(events, { msSinceInput = Infinity, ...context } = {}) {
  const terminal = { msSinceInput: () => msSinceInput, commandText: () => 'make' };
  return events.reduce(
    (unseen, [type, data = {}, turnId], index) =>
      unseenAfter(unseen, { seq: index + 1, at: 10, type, data, turnId }, { terminal, ...context }),
    [],
  );
}

const outline = (entries) =>
  entries.map(({ kind, summary, detail }) => [kind, summary, detail].filter(Boolean).join('|'));

describe('what is unseen after events', () => {
  it.each([
    [[exited(0)], ['finished|Exited 0']],
    [[exited(3)], ['failure|Exited 3']],
    [[['exited', { signal: 'SIGKILL' }]], ['failure|SIGKILL']],
    [[['lost']], ['failure|Lost']],
    [[exited(3), ['closed']], []],
    [[command(5000)], ['finished|Command exited 2|make']],
    [[command(50)], []],
    [[command(5000), ['command_started']], []],
    [[command(5000), exited(2)], ['failure|Exited 2']],
    [[completed()], ['finished|Done']],
    [[completed('max_tokens')], ['finished|Cut short']],
    [[completed(), ['accepted']], []],
    [[['failed', { message: 'No credit' }, 'turn']], ['failure|Failed|No credit']],
    [[['cancelled', {}, 'turn']], []],
    [[['cancelled', { code: 'turn_timeout', message: 'Late' }]], ['failure|Cancelled|Late']],
    [[['runtime_failed', { message: 'Died' }]], ['failure|Failed|Died']],
    [[['runtime_failed', { message: 'Died' }, 'turn']], []],
    [[agentState('idle')], []],
    [[TURN_FINISHED], ['finished|codex finished a turn']],
    [[TURN_FINISHED, agentState('working')], []],
    [[TURN_FINISHED, BELL, agentState('gone')], ['finished|codex finished a turn']],
    [[['notification', { source: 'bell', text: '', afterInput: true }]], []],
    [
      [BELL, ['notification', { source: 'osc777', title: 'CI', text: 'green' }], exited(0)],
      ['notification|Notification|CI: green', 'finished|Exited 0'],
    ],
  ])('%j gives %j', (events, expected) => {
    expect(outline(after(events))).toEqual(expected);
  });

  it("has nothing from a task, a close, or a command that somebody's input has just ended", () => {
    expect(after([exited(1), BELL], { isTask: true })).toEqual([]);
    expect(after([exited(1)], { isClosing: true })).toEqual([]);
    expect(after([command(60_000)], { msSinceInput: 20 })).toEqual([]);
  });

  it("bounds a program's text without splitting a character", () => {
    const [{ detail }] = after([['failed', { message: `a${'😀'.repeat(1000)}` }]]);
    expect(detail).toBe(`a${'😀'.repeat(249)}`);
  });
});

const terminal = (more) => ({
  ...{ sessionId: 's', kind: 'terminal', title: 'T', labels: {}, node: 'a', lifecycle: 'running' },
  ...{ activity: { state: 'needs_input' }, attention: 'background', ...more },
});
const question = { number: 4, at: 5, line: 'Sure? ' };

describe("a session's items", () => {
  it('has a question until it is dismissed or a person takes over', () => {
    const items = inboxItemsOf(terminal({ question }));
    expect(items).toMatchObject([{ itemId: 's.input-4', kind: 'input', detail: 'Sure?' }]);
    expect(inboxItem.parse(items[0])).toEqual(items[0]);
    expect(inboxItemsOf(terminal({ question, attention: 'user_takeover' }))).toEqual([]);
    expect(inboxItemsOf(terminal({ question, dismissedItemId: 's.input-4' }))).toEqual([]);
    expect(inboxItemsOf(terminal({ question, dismissedItemId: 's.input-3' }))).toHaveLength(1);
  });

  it.each([
    ['blocked', ['blocked|codex needs an answer|Run it?']],
    ['working', []],
    ['idle', []],
  ])('counts an agent that is %s, and not its bell or its wait for input', (state, expected) => {
    const agent = { agentId: 'codex', state, since: 7, detail: 'Run it?' };
    const facts = terminal({ agent, question, unseen: after([BELL]) });
    expect(outline(inboxItemsOf(facts))).toEqual(expected);
  });

  it("keeps an action's input out of the summary", () => {
    const actions = [
      { actionId: 'a', toolName: 'shell', command: 'rm x' },
      { actionId: 'b', type: 'plan' },
      { actionId: 'c', type: 'question', questions: [{ text: 'Which?' }] },
    ];
    expect(outline(inboxItemsOf(terminal({ kind: 'agent' }), actions))).toEqual([
      'approval|Asks to use shell|rm x',
      'approval|Has a plan',
      'question|Has a question|Which?',
    ]);
  });

  it.each([
    [undefined, ['s.1', 's.2'], []],
    [['s.2', 's.99', 'other.1'], ['s.2'], [1]],
    [['s.input-4'], ['s.input-4'], [1, 2]],
    [['s.input-3'], [], [1, 2]],
    [[], [], [1, 2]],
  ])('marking %j marks %j', (itemIds, marked, left) => {
    const plan = planMarking(terminal({ question, unseen: after([BELL, command(5000)]) }), itemIds);
    expect(plan.marked).toEqual(marked);
    expect(plan.set.unseen.map(({ seq }) => seq)).toEqual(left);
    expect(plan.set.dismissedItemId).toBe(marked.find((id) => id.includes('input')));
  });
});

describe('a page of the inbox', () => {
  const item = (kind, at) => ({
    itemId: `${kind}${at}`,
    kind,
    at,
    session: { sessionId: `s${at}` },
  });
  const ids = ({ items }) => items.map(({ itemId }) => itemId);

  it('has the oldest question first, and then the newest result', () => {
    const ordered = [
      ...[item('question', 7), item('approval', 8), item('blocked', 3), item('input', 1)],
      ...[item('input', 2), nodeItem('b', 0), item('failure', 5), item('of_a_later_version', 4.5)],
      ...[item('failure', 4), item('notification', 6), item('finished', 9)],
    ];
    expect(ordered.toReversed().sort(byUrgency)).toEqual(ordered);
  });

  it('filters, and counts what does not fit', () => {
    const all = [1, 2, 3].flatMap((at) => [item('failure', at), item('finished', at)]);
    const page = buildInboxPage(all, { kinds: ['failure'], exceptSessionId: 's3', limit: 1 });
    expect([ids(page), page.counts]).toEqual([['failure2'], { failure: 2 }]);
  });

  it("stops where a node's page was cut, so that it skips nothing", () => {
    const cut = { items: [item('failure', 5)], counts: { failure: 2 } };
    const whole = buildInboxPage([item('input', 1), item('finished', 9)], { limit: 10 });
    const page = mergeInboxPages([cut, whole], 10);
    expect(ids(page)).toEqual(['input1', 'failure5']);
    expect(page.counts).toEqual({ input: 1, failure: 2, finished: 1 });
  });
});

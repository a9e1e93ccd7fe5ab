// Runs steps on a store with an in-memory journal. The test plays the agent: there is no session or process.
import { describe, expect, it, vi } from 'vitest';
import { handleLine } from '../../../src/agent/acp/receive.js';
import { openActions, useGrant } from '../../../src/agent/approvals/actions.js';
import { requestOwnToolApproval } from '../../../src/agent/approvals/permission-requests.js';
import { respond } from '../../../src/agent/approvals/respond.js';
import { AgentContext } from '../../../src/agent/core/context.js';
import { initialAgentState } from '../../../src/agent/core/state.js';
import { phaseOf } from '../../../src/agent/core/status.js';
import { execRequest } from '../../../src/agent/policy/own-tool-requests.js';
import { failRuntime, sendRuntime } from '../../../src/agent/process/runtime.js';
import { PromptFiles } from '../../../src/agent/turn/prompts.js';
import { changeQueue } from '../../../src/agent/turn/queue.js';
import { Stepper } from '../../../src/agent/turn/stepper.js';
import { admitPrompt, cancelTurn, sendTurn } from '../../../src/agent/turn/turns.js';
import { initialContext } from '../../../src/session/creation.js';
import { SessionStore } from '../../../src/session/session-store.js';
import { ItemFiles } from '../../../src/store/item-files.js';
import { Journal } from '../../../src/store/journal.js';
import { Layout } from '../../../src/store/layout.js';
import { inDirectory } from '../../support/directories.js';

// The real version is read from a path that exists only in a build.
vi.mock('../../../src/system/installation.js', async (original) => ({
  ...(await original()),
  version: () => '0.0.0',
}));

const HOUR_MS = 3_600_000;
const settings = {
  'agent.cancelGrace': HOUR_MS,
  'agent.idleTimeout': HOUR_MS,
  'agent.startTimeout': HOUR_MS,
  'supervisor.closeGrace': HOUR_MS,
  'limits.prompt': 1 << 20,
};

class Harness {
  /** The types of the events in each journal entry that has any. */
  entries = [];

  constructor(home, rules) {
    const services = {
      settings,
      layout: new Layout(home),
      disk: { writeCritical: (write) => write() },
      log: { error: ({ err }) => expect.unreachable(err) },
      runAs: (_, work) => work(),
    };
    const description = {
      kind: 'agent',
      cwd: home,
      agent: { agentId: 'test', approvalTimeoutMs: HOUR_MS },
    };
    const policy = {
      mode: 'default',
      planMode: false,
      rules: { allow: [], ask: [], deny: [], ...rules },
    };
    const journal = new Journal(
      initialAgentState(initialContext(services, description), 0, policy),
    );
    const append = journal.append.bind(journal);
    journal.append = (entry) => {
      append(entry);
      if (entry.events?.length) this.entries.push(entry.events.map(({ type }) => type));
    };
    const listener = { onTransition() {}, onEvents() {} };
    this.store = new SessionStore(
      { sessionId: 'agent_1', owner: 'me' },
      description,
      journal,
      services,
      listener,
    );
    this.steps = new Stepper(this.store, {
      agent: new AgentContext(this.store, services, { findAgent() {}, children: () => [] }),
      items: new ItemFiles(`${this.store.directory}/items`, 1 << 20),
      prompts: new PromptFiles(this.store, services),
      runner: { recover() {} },
      slot: { acquire: () => 'taken', update() {} },
      reconcileWorkers() {},
    });
    this.steps.runFirst(() => {});
  }

  get phase() {
    return phaseOf(this.store.state);
  }

  /** The messages queued for the agent. */
  get outbox() {
    return [...this.store.journal.table('outbox').values()].map(({ message }) => message);
  }

  get actions() {
    return openActions(this.store.journal.table('actions')).map(({ action }) => action);
  }

  receive(message) {
    this.steps.run((step) => handleLine(step, JSON.stringify(message), { stderrTail: () => '' }));
  }

  replyTo(method, reply) {
    this.receive({ id: this.outbox.findLast((each) => each.method === method).id, ...reply });
  }

  /** Sends a first prompt, and completes the handshake. Returns the turn's id. */
  startTurn() {
    const turnId = this.steps.run((step) =>
      admitPrompt(step, step.prompts.save({ text: 'go' }), { kind: 'human', id: 'me' }),
    );
    this.replyTo('initialize', { result: { protocolVersion: 1 } });
    this.replyTo('session/new', { result: { sessionId: 'peer' } });
    return turnId;
  }

  askToRun(command) {
    const toolCall = { toolCallId: 'call', kind: 'execute', rawInput: { command } };
    const options = ['allow_once', 'reject_once'].map((kind) => ({ kind, optionId: kind }));
    this.receive({
      id: 'ask',
      method: 'session/request_permission',
      params: { toolCall, options },
    });
  }

  answer(actionId, optionId) {
    this.steps.run((step) => respond(step, { actionId, optionId }));
  }
}

function withAgent(test, rules) {
  return () =>
    inDirectory((home) => {
      const agent = new Harness(home, rules);
      try {
        test(agent);
      } finally {
        agent.steps.cancelTimer();
      }
    });
}

const END_TURN = { result: { stopReason: 'end_turn' } };
const selected = (optionId) => ({
  id: 'ask',
  result: { outcome: { outcome: 'selected', optionId } },
});

describe('a turn', () => {
  it(
    'starts the agent, sends the prompt and completes, with one journal entry per step',
    withAgent((agent) => {
      agent.startTurn();
      const update = {
        sessionUpdate: 'agent_message_chunk',
        content: { type: 'text', text: 'Hi.' },
      };
      agent.receive({ method: 'session/update', params: { update } });
      agent.replyTo('session/prompt', END_TURN);
      expect(agent.outbox.map(({ method }) => method)).toEqual([
        'initialize',
        'session/new',
        'session/prompt',
      ]);
      expect(agent.entries).toEqual([
        ['running'],
        ['accepted', 'runtime_starting'],
        ['runtime_ready', 'agent_started'],
        ['assistant_delta'],
        ['completed'],
      ]);
    }),
  );

  it(
    'fails only once its failed process is gone',
    withAgent((agent) => {
      agent.startTurn();
      agent.steps.run((step) => failRuntime(step, 'agent_exited', 'It crashed.'));
      expect(agent.phase).toBe('agent_running');
      agent.steps.run((step) => sendRuntime(step, { type: 'gone', stderrTail: ' Out of memory.' }));
      expect(agent.entries.at(-1)).toEqual(['runtime_failed', 'failed']);
      expect(agent.store.state.turn.context.failure.message).toBe('It crashed. Out of memory.');
    }),
  );

  it(
    'is unchanged by a step that throws',
    withAgent((agent) => {
      const turnId = agent.startTurn();
      const { appends } = agent.store.journal;
      const cancelThenThrow = (step) => {
        cancelTurn(step, turnId);
        throw new Error('midway');
      };
      expect(() => agent.steps.run(cancelThenThrow)).toThrow('midway');
      expect([agent.phase, agent.store.journal.appends]).toEqual(['agent_running', appends]);
    }),
  );
});

describe('a follow-up', () => {
  const queue = (agent, params) => agent.steps.run((step) => changeQueue(step, params));

  it(
    'begins in the entry that completes the previous turn',
    withAgent((agent) => {
      agent.startTurn();
      queue(agent, { action: 'submit', text: 'next' });
      agent.replyTo('session/prompt', END_TURN);
      expect(agent.entries.at(-1)).toEqual(['completed', 'accepted', 'agent_started']);
    }),
  );

  it(
    'waits after a failed turn until the queue is resumed',
    withAgent((agent) => {
      agent.startTurn();
      queue(agent, { action: 'submit', text: 'next' });
      agent.replyTo('session/prompt', { error: { code: 1, message: 'No credit' } });
      expect([agent.phase, agent.store.state.queuePaused]).toEqual(['failed', true]);
      queue(agent, { action: 'resume' });
      expect(agent.phase).toBe('agent_running');
    }),
  );
});

describe('an approval', () => {
  it(
    'replies to the agent once, with the first answer',
    withAgent((agent) => {
      agent.startTurn();
      agent.askToRun('make');
      const [{ actionId }] = agent.actions;
      expect(agent.phase).toBe('waiting_runtime');
      agent.answer(actionId, 'allow');
      agent.answer(actionId, 'allow');
      expect(() => agent.answer(actionId, 'deny')).toThrow('answered with allow');
      expect(agent.outbox.filter(({ id }) => id === 'ask')).toEqual([selected('allow_once')]);
      expect([agent.phase, agent.entries.at(-1)]).toEqual([
        'tool_running',
        ['action_updated', 'tool_started'],
      ]);
    }),
  );

  it(
    'is not opened for a call that a rule denies',
    withAgent(
      (agent) => {
        agent.startTurn();
        agent.askToRun('rm x');
        expect([agent.actions, agent.outbox.at(-1)]).toEqual([[], selected('reject_once')]);
      },
      { deny: ['Bash(rm *)'] },
    ),
  );

  it(
    'is cancelled with its turn, and its tool call ends before the turn does',
    withAgent((agent) => {
      const turnId = agent.startTurn();
      agent.askToRun('make');
      agent.steps.run((step) => cancelTurn(step, turnId));
      expect(agent.outbox.slice(-2)).toMatchObject([
        { method: 'session/cancel' },
        { id: 'ask', result: { outcome: { outcome: 'cancelled' } } },
      ]);
      agent.replyTo('session/prompt', END_TURN);
      agent.steps.run((step) => sendTurn(step, { type: 'swept' }));
      expect(agent.entries.slice(-2)).toEqual([
        ['cancelling', 'action_updated'],
        ['tool_completed', 'cancelled'],
      ]);
    }),
  );

  it(
    "for one of Holdfast's own tools ends its tool call when it is denied or its grant is used",
    withAgent((agent) => {
      agent.startTurn();
      const request = execRequest({ session: 'main', command: 'make' });
      const ask = () => agent.steps.run((step) => requestOwnToolApproval(step, request, {}));
      agent.answer(ask(), 'deny');
      expect(agent.entries.at(-1)).toEqual(['action_updated', 'tool_completed']);
      agent.answer(ask(), 'allow');
      agent.steps.run((step) => useGrant(step, request.key, 'the call'));
      expect(agent.entries.slice(-2)).toEqual([
        ['action_updated', 'tool_started'],
        ['tool_completed'],
      ]);
      expect(agent.phase).toBe('agent_running');
    }),
  );
});

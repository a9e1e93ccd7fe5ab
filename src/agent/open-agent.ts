// Creates an agent session from the params of `agent.create`, or loads one from its directory.
import { mkdirSync, readdirSync } from 'node:fs';
import { because } from '../protocol/error-causes.js';
import { HoldfastError } from '../protocol/errors.js';
import { isPrompt } from '../protocol/prompt.js';
import {
  commonDescription,
  createdEvents,
  initialContext,
  resolveStartDirectory,
  type Creation,
} from '../session/creation.js';
import type { SessionKind } from '../session/load-session.js';
import { syncSoon } from '../store/append-file.js';
import { writeCallerEnvironment } from '../store/caller-environment.js';
import {
  SESSION_FORMAT,
  startTime,
  writeDescription,
  type SessionDescription,
} from '../store/description.js';
import { Journal, type JournalLimits } from '../store/journal.js';
import { CorruptFile } from '../store/records.js';
import { discardDirectory } from '../store/trash.js';
import { realPath } from '../system/paths.js';
import { headOf } from '../system/truncate-text.js';
import type { PinnedExtension } from '../workspace/extensions/settings.js';
import type { AgentHost } from './agent-host.js';
import { AgentSession } from './agent-session.js';
import { initialAgentState, type AgentState, type AgentTables } from './core/state.js';
import { reconcileServers } from './extensions/changes.js';
import { constraintsOf, modesOf, whyUnsafe } from './policy/enforcement.js';
import { isTrusted, setTrusted } from './policy/trust.js';
import { definitionOf } from './process/catalog.js';
import { lastOffer, lastRecognition } from './process/offers.js';
import { admitPrompt } from './turn/turns.js';

/** Journal files are kept small, so that reading a page of old events is quick. */
const FILE_BYTES = 256 << 10;

const TITLE_LENGTH = 80;

function journalLimitsOf({ keepBytes }: SessionDescription): JournalLimits {
  return { fileBytes: FILE_BYTES, files: Infinity, bytes: keepBytes, cached: true };
}

export const AGENT_KIND: SessionKind = {
  open(host, key, description) {
    const directory = host.layout.session(key);
    const journal = Journal.open<AgentState, AgentTables>(directory, journalLimitsOf(description));
    // These directories are made after the journal, so this is damage and not an interrupted creation.
    if (!journal && readdirSync(directory).some((name) => name === 'runs' || name === 'items'))
      throw new CorruptFile(`${directory} has no journal`);
    return journal && new AgentSession(host, key, description, journal);
  },
  withoutJournal(host, key, description, context) {
    return new AgentSession(
      host,
      key,
      description,
      new Journal(initialAgentState(context, startTime(description))),
    );
  },
};

/** Stores a new, running session. The agent's process starts only when there is work for it. */
export async function createAgent(
  host: AgentHost,
  creation: Creation<'agent.create'>,
  pinned: PinnedExtension[],
): Promise<AgentSession> {
  const { params, lineage } = creation;
  const { agentId, approvalTimeoutMs, turnTimeoutMs, text } = params;
  const definition = definitionOf(agentId, host.settings);
  const { preset, skillsVariable } = definition;
  const directory = host.layout.session(creation);
  const { cwd, sandbox } = resolveStartDirectory(host, creation, directory);
  const description: SessionDescription = {
    format: SESSION_FORMAT,
    kind: 'agent',
    ...commonDescription(creation),
    cwd,
    pty: false,
    keepBytes: host.settings['limits.sessionOutput'],
    sandbox: sandbox?.record,
    agent: {
      agentId,
      preset,
      approvalTimeoutMs,
      turnTimeoutMs,
      depth: lineage?.depth,
      realCwd: creation.binding || sandbox ? cwd : realPath(cwd),
      takesSkills: skillsVariable !== undefined,
      setupCommand: params.worktree?.setup,
    },
  };
  const firstLine =
    typeof text === 'string' && headOf(text.trim().split('\n', 1)[0] ?? '', TITLE_LENGTH);
  const context = initialContext(host, description, {
    title: params.title ?? params.name ?? (firstLine || agentId),
  });
  const rules = params.permissionRules ?? { allow: [], ask: [], deny: [] };
  const policy = { mode: params.approvalMode, planMode: params.planMode, rules };
  const earlierOffer = lastOffer(host.layout, creation.owner, agentId);
  const state: AgentState = {
    ...initialAgentState(context, startTime(description), policy),
    modelSelection: { modelId: params.modelId, effort: params.effort, revision: 0 },
    recognised: lastRecognition(earlierOffer, definition),
  };
  try {
    mkdirSync(directory, { mode: 0o700 });
    syncSoon(directory);
    sandbox?.createFiles();
    await sandbox?.verify();
    writeCallerEnvironment(directory, { ...(!sandbox && params.callerEnv), ...params.env });
    writeDescription(directory, description);
    const events = createdEvents(host, creation, description);
    const journal = Journal.create<AgentState, AgentTables>(
      directory,
      state,
      { events },
      journalLimitsOf(description),
    );
    const session = new AgentSession(host, creation, description, journal);
    const { agent } = session;
    if (params.planMode && (agent.adapter ?? agent.likelyOffer.modes) && !modesOf(agent).plan)
      throw new HoldfastError(
        'unsupported',
        'This agent has no plan mode.',
        because('no_plan_mode'),
      );
    // An earlier session's list of modes may be out of date, so modes are
    // checked at the first turn instead.
    const unsafe = whyUnsafe(agent, constraintsOf(agent, policy), undefined);
    if (unsafe) throw new HoldfastError('unsupported', unsafe);
    const added = [...new Set(params.mcpServers)];
    agent.toolset.storeSkills(params.skills ?? []);
    agent.toolset.checkCompatible(added, pinned);
    const keys = pinned.map((each) => agent.toolset.storePin(each));
    if (params.trust) setTrusted(agent, true);
    session.steps.runFirst((step) => {
      const { mcp, extensions } = step.state;
      step.set({
        trusted: isTrusted(agent),
        mcp: { ...mcp, added },
        extensions: { ...extensions, context: { revision: 0, current: keys, requested: keys } },
        setup: params.worktree?.setup ? { state: 'running', attempt: 1 } : undefined,
      });
      reconcileServers(step);
      if (isPrompt(params))
        step.set({
          firstTurnId: admitPrompt(
            step,
            step.prompts.save(params),
            step.store.callerOrOwner(params.caller),
          ),
        });
    });
    return session;
  } catch (error) {
    await discardDirectory(host.layout, creation);
    throw error;
  }
}

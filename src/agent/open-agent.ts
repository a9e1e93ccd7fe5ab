// Brings an agent session into being: from a creation's params, or from its folder.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { HoldfastError } from '../protocol/errors.js';
import { isPrompt } from '../protocol/prompt.js';
import { createdEvents, firstContext, placeOf, type Creation } from '../session/creation.js';
import type { SessionKind } from '../session/load-session.js';
import type { SessionHost } from '../session/session-host.js';
import { syncSoon } from '../store/append-file.js';
import { FORMAT, writeDescription, type Description } from '../store/description.js';
import { Journal, type JournalBounds } from '../store/journal.js';
import { CorruptFile } from '../store/records.js';
import { AgentSession } from './agent-session.js';
import { definitionOf } from './catalog.js';
import { headOf } from './previews.js';
import { storeVariables } from './process/launch.js';
import { initialAgentState, type AgentState, type AgentTables } from './state.js';
import { admit } from './turns.js';

/** Small files, so that reading a page of old events is quick. */
const FILE_BYTES = 256 << 10;

const TITLE_LENGTH = 80;

function boundsOf({ keepBytes }: Description): JournalBounds {
  return { fileBytes: FILE_BYTES, files: Infinity, bytes: keepBytes, cached: true };
}

export const AGENT_KIND: SessionKind = {
  open(host, key, description) {
    const folder = host.layout.session(key);
    const journal = Journal.open<AgentState, AgentTables>(folder, boundsOf(description));
    if (!journal && readdirSync(folder).some((name) => name === 'runs' || name === 'items'))
      throw new CorruptFile(`${folder} has no journal`);
    return journal && new AgentSession(host, key, description, journal);
  },
  blank(host, key, description, context) {
    return new AgentSession(
      host,
      key,
      description,
      new Journal(initialAgentState(context, description.createdAt)),
    );
  },
};

/** Stores a new session, which runs from then on. Its agent is started when there is work for it. */
export async function createAgent(
  host: SessionHost,
  creation: Creation<'agent.create'>,
): Promise<AgentSession> {
  const { params, createdAt, key } = creation;
  const { agentId, approvalTimeoutMs, turnTimeoutMs, text } = params;
  const { preset } = definitionOf(agentId, host.settings);
  const folder = host.layout.session(creation);
  const { cwd, sandbox } = placeOf(host, creation, folder);
  const description: Description = {
    format: FORMAT,
    kind: 'agent',
    ...{ name: params.name, labels: params.labels ?? {}, createdAt, key, cwd, pty: false },
    keepBytes: host.settings['limits.sessionOutput'],
    sandbox: sandbox?.record,
    agent: { agentId, preset, approvalTimeoutMs, turnTimeoutMs },
  };
  const opening =
    typeof text === 'string' && headOf(text.trim().split('\n', 1)[0] ?? '', TITLE_LENGTH);
  const context = firstContext(host, description, {
    title: params.title ?? params.name ?? (opening || agentId),
  });
  const rules = params.permissionRules ?? { allow: [], ask: [], deny: [] };
  const state = initialAgentState(
    context,
    createdAt,
    { mode: params.approvalMode, planMode: params.planMode, rules },
    params.modelId,
  );
  try {
    mkdirSync(folder, { mode: 0o700 });
    syncSoon(folder);
    sandbox?.layOut();
    await sandbox?.tryOut();
    storeVariables(folder, { ...(!sandbox && params.callerEnv), ...params.env });
    writeDescription(folder, description);
    const events = createdEvents(host, creation, description);
    const journal = Journal.create<AgentState, AgentTables>(
      folder,
      state,
      { events },
      boundsOf(description),
    );
    const session = new AgentSession(host, creation, description, journal);
    if (params.planMode && session.likelyOffer.modes?.includes('plan') === false)
      throw new HoldfastError('unsupported', 'This agent has no plan mode.');
    session.begin((step) => {
      if (isPrompt(params))
        step.set({
          firstTurnId: admit(step, session.prompts.store(params), session.callerOf(params.caller)),
        });
    });
    return session;
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

// The `list` tool: shows the project's sessions, and what each is doing.
import * as z from 'zod';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import { stateOf, stateShape, stateText } from '../results/session-state.js';
import { dataText } from '../results/report.js';
import { READ_ONLY, tool } from '../tool.js';

const MAX_LISTED = 50;

export const list = tool({
  title: 'List sessions',
  description:
    "Lists the project's sessions, also from earlier conversations, and what each is doing.",
  annotations: READ_ONLY,
  input: {
    all: z.boolean().default(false).describe("Also other projects'"),
  },
  output: {
    sessions: z.array(
      z.object({
        ...stateShape,
        sessionId: z.string(),
        command: z.string().optional(),
        status: z.string(),
      }),
    ),
  },
  async run({ all }, call) {
    const { client, labels, ownShell } = call.project;
    // Finds this client's shell first, so that it is listed as `main`.
    await call.project.find(DEFAULT_SESSION, call.signal);
    const page = await client.call(
      'session.list',
      { labels: all ? undefined : labels, limit: MAX_LISTED },
      call,
    );
    const names = new Set<string>();
    const rows = page.sessions.map((facts) => {
      const state = stateOf(call, facts);
      // A name refers to its newest session, so older ones are listed by id.
      const session = names.has(state.session) ? facts.sessionId : state.session;
      names.add(session);
      const command =
        facts.kind === 'agent' ? facts.agentId : (facts.command ?? facts.shell)?.slice(0, 100);
      const isOtherClients = ownShell.isShellName(facts.name) && state.session === facts.sessionId;
      const status = stateText(facts) + (isOtherClients ? "; another client's shell" : '');
      return { ...state, session, sessionId: facts.sessionId, command, status };
    });
    return {
      lines: [
        ...rows.map((row) =>
          dataText(`${row.session}: ${JSON.stringify(row.command)}; ${row.status}`),
        ),
        rows.length === 0 && 'no sessions',
        page.nextPage && `only the newest ${MAX_LISTED}`,
      ],
      data: { sessions: rows },
    };
  },
});

// The tool `list`: the project's sessions, and what each is doing.
import * as z from 'zod';
import { stateOf, stateShape, stateText } from '../news.js';
import { lines, LOOKS, tool } from '../tool.js';

const MAX_LISTED = 50;

export const list = tool({
  title: 'List sessions',
  description:
    "Lists this project's sessions, newest first, with what each is doing. They may be from before this conversation.",
  annotations: LOOKS,
  input: {
    all: z
      .boolean()
      .default(false)
      .describe("Also the user's other sessions, which go by their ids."),
  },
  output: {
    sessions: z.array(
      z.object({ ...stateShape, sessionId: z.string(), command: z.string().optional() }),
    ),
  },
  async run({ all }, call) {
    const { client, labels } = call.project;
    const page = await client.call(
      'session.list',
      { labels: all ? undefined : labels, limit: MAX_LISTED },
      call,
    );
    const names = new Set<string>();
    const rows = page.sessions.map((facts) => {
      const state = stateOf(call, facts);
      // A name means its newest session.
      const session = names.has(state.session) ? facts.sessionId : state.session;
      names.add(session);
      const command =
        facts.kind === 'agent' ? facts.agentId : (facts.command ?? facts.shell)?.slice(0, 100);
      const data = { ...state, session, sessionId: facts.sessionId, command };
      return { data, text: `${session}: ${JSON.stringify(command)}; ${stateText(facts)}` };
    });
    return {
      text: lines(
        ...rows.map(({ text }) => text),
        rows.length === 0 && '[no sessions]',
        page.nextPage && `[only the newest ${MAX_LISTED}]`,
      ),
      data: { sessions: rows.map(({ data }) => data) },
    };
  },
});

// The `search` tool: finds the lines of output that match a pattern.
import * as z from 'zod';
import {
  searchMatch,
  type OutputPosition,
  type SearchMatch,
} from '../../protocol/inspection-methods.js';
import { dataText } from '../results/report.js';
import { READ_ONLY, maxBytes, session, tool } from '../tool.js';

function matchText({ line, stream, cursor, before = [], after = [] }: SearchMatch): string {
  return [
    ...before.map((each) => `  ${each}`),
    // `read` takes only a stdout cursor.
    `${stream === 'stderr' ? stream : cursor}: ${line}`,
    ...after.map((each) => `  ${each}`),
  ].join('\n');
}

export const search = tool({
  title: "Search a session's output",
  description: "Finds lines in all of a session's output. Each has a cursor for read.",
  annotations: READ_ONLY,
  input: {
    session,
    pattern: z.string().min(1),
    regex: z.boolean().optional().describe('RE2'),
    context: z.number().int().min(0).max(20).optional().describe('Lines around each'),
    limit: z.number().int().min(1).max(1000).default(50),
    from: z.number().int().min(0).default(0).describe('A cursor'),
    stderrFrom: z.number().int().min(0).optional(),
    maxBytes,
  },
  output: {
    matches: z.array(searchMatch.omit({ span: true, position: true })),
    nextFrom: z.number().optional().describe('Set if output is left to search.'),
    nextStderrFrom: z.number().optional(),
  },
  async run({ session: name, maxBytes: budget, limit, from, stderrFrom, ...params }, call) {
    const handle = await call.project.terminal(name, call.signal);
    const matches: SearchMatch[] = [];
    let next: OutputPosition | undefined = { stdout: from, stderr: stderrFrom ?? 0 };
    let evicted = false;
    while (next && matches.length < limit && call.timeLeft() > 0) {
      const page: Awaited<ReturnType<typeof handle.call<'terminal.search'>>> = await handle.call(
        'terminal.search',
        {
          ...params,
          stream: 'both',
          from: next.stdout,
          stderrFrom: next.stderr,
          limit: limit - matches.length,
        },
        call,
      );
      matches.push(...page.matches);
      evicted ||= (page.gap ?? page.stderrGap) !== undefined;
      const { nextFrom: stdout, nextStderrFrom: stderr = 0 } = page;
      next = stdout === undefined ? undefined : { stdout, stderr };
    }
    let bytesLeft = budget;
    const overAt = matches.findIndex(
      (match, index) => (bytesLeft -= Buffer.byteLength(matchText(match))) < 0 && index > 0,
    );
    if (overAt >= 0) next = matches.splice(overAt)[0]?.position;
    const nextStderrFrom = next?.stderr || undefined;
    return {
      lines: [
        evicted && 'the oldest output is no longer kept',
        dataText(matches.map(matchText).join(params.context ? '\n--\n' : '\n')) ?? 'no match',
        next &&
          `there may be more: search with from ${next.stdout}${nextStderrFrom ? ` and stderrFrom ${nextStderrFrom}` : ''}`,
      ],
      data: {
        matches: matches.map(({ span: _span, position: _position, ...match }) => match),
        nextFrom: next?.stdout,
        nextStderrFrom,
      },
    };
  },
});

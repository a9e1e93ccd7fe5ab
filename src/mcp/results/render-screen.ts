// Fetches a terminal's screen as the tools return it: text, with highlights marked.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Screen } from '../../protocol/screen.js';
import { markHighlights } from './highlights.js';
import type { ReportLine } from './report.js';
import type { McpToolCall } from '../tool.js';

const LEGEND = '«» marks highlighted text, such as a selected row, and is not itself on the screen';

export async function renderScreen(
  call: McpToolCall,
  session: TerminalHandle,
  scrollback = 0,
): Promise<Screen & { text: string; legend: ReportLine }> {
  const styled = await session.screen({ format: 'cells', scrollback }, call);
  const awaitsInput = session.facts.activity.state === 'needs_input';
  const { text, hasMarks } = markHighlights(styled.cells ?? [], awaitsInput);
  return { ...styled, text: text.trimEnd(), legend: hasMarks && LEGEND };
}

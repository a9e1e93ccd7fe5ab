// One tool call in a transcript: a summary line that expands to its input and output.
import type { ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { Code } from '../components/code.js';
import { FoldLine } from '../components/fold-line.js';
import { stripAnsi, escapeInvisible } from '../components/format.js';
import { usePlace } from '../state/place.js';
import { ReturnedContent } from './returned-content.js';
import { TOOL_STATES, type ToolItem } from './items.js';
import { Markdown } from './markdown.js';
import {
  FileDiffs,
  isDiff,
  nameOfTool,
  RawInput,
  isSelfExplanatory,
  ToolTarget,
} from './tool-text.js';
import { relativePath } from './tool-paths.js';
import { FullText } from './full-text.js';

/** A preview of this many bytes may have been truncated, since events hold at most 2,048. */
const MAYBE_CUT = 2000;

const DENIAL_REASONS = {
  rule: 'A rule denied it.',
  mode: "The session's mode denied it.",
  answer: 'A person denied it.',
  expiry: 'Nobody answered in time.',
};

type Props = ToolItem & { sessionId: string; cwd: string };

function ifComplete(preview: string): string | undefined {
  return new TextEncoder().encode(preview).length < MAYBE_CUT ? preview : undefined;
}

/** A one-line summary of the tool's command, URL or paths. */
function summaryOf({ command, url, paths, title, toolName, cwd }: Props): string {
  const files = paths?.map((path) => relativePath(path, cwd));
  return escapeInvisible(
    command ?? url ?? files?.join(', ') ?? (title === toolName ? '' : (title ?? '')),
  );
}

function ToolBody(tool: Props): ReactNode {
  const {
    sessionId,
    itemId,
    input,
    output,
    hasDiff = false,
    state,
    action,
    amendedAt,
    deniedBy,
  } = tool;
  const { diff, plan } = action ?? {};
  const item = { sessionId, itemId };
  // An edit that printed nothing has its diff as its output.
  const printsDiff = tool.command === undefined && isDiff(output);
  const showDiff = (text: string): ReactNode => (
    <FileDiffs diff={text} named={tool.paths} cwd={tool.cwd} />
  );
  const showInput = (text: string): ReactNode => <RawInput input={text} />;
  const showOutput = (text: string): ReactNode =>
    printsDiff ? showDiff(text) : <Code>{stripAnsi(text).trimEnd()}</Code>;
  const knownDiff =
    printsDiff && output ? ifComplete(output) : diff?.truncated ? undefined : diff?.text;
  const knownOutput =
    state === 'running' ? output : amendedAt ? undefined : ifComplete(output ?? '');
  return (
    <div className="tool-body">
      <ToolTarget {...tool} />
      {hasDiff && (
        <FullText {...item} part="diff" whole={knownDiff}>
          {showDiff}
        </FullText>
      )}
      {plan && (
        <FullText {...item} part="plan" whole={plan.truncated ? undefined : plan.text}>
          {(text) => <Markdown text={text} />}
        </FullText>
      )}
      {input && !plan && !isSelfExplanatory(tool, hasDiff) && (
        <FullText {...item} part="input" whole={ifComplete(input)}>
          {showInput}
        </FullText>
      )}
      {output && !(hasDiff && printsDiff) && (
        <FullText key={amendedAt} {...item} part="output" whole={knownOutput}>
          {showOutput}
        </FullText>
      )}
      {tool.contents?.map((content) => (
        <ReturnedContent key={content.itemId} sessionId={sessionId} content={content} />
      ))}
      {tool.exitCode !== undefined && <p className="hint">Exit code {tool.exitCode}</p>}
      {deniedBy && <p className="hint">{DENIAL_REASONS[deniedBy]}</p>}
      <p className="hint if-alone">The agent gave no input or output for it.</p>
    </div>
  );
}

function startsExpanded({ state, output, hasDiff, contents, action }: ToolItem): boolean {
  if (state === 'asking' || state === 'questioning') return false;
  if (action?.plan || contents) return true;
  return state === 'running' ? Boolean(output) : state === 'done' && (hasDiff ?? isDiff(output));
}

export function ToolCall(tool: Props): ReactNode {
  const [chosen, choose] = usePlace(tool.sessionId, `tool ${tool.itemId}`);
  const open = chosen ? chosen === 'open' : startsExpanded(tool);
  const { state, exitCode } = tool;
  return (
    <div className="tool">
      <FoldLine open={open} onChange={(opens) => choose(opens ? 'open' : 'closed')}>
        <strong>{nameOfTool(tool)}</strong>
        <code>{summaryOf(tool)}</code>
        <Badge
          status={state === 'failed' && exitCode ? [`Exit ${exitCode}`, 'bad'] : TOOL_STATES[state]}
        />
      </FoldLine>
      {open && <ToolBody {...tool} />}
    </div>
  );
}

// Shows what an action asks a person to approve: the command, paths, diff or plan, and the tool's
// raw input.
import type { Action } from 'holdfast/browser';
import { useContext, useState, type ReactNode } from 'react';
import { FoldLine } from '../components/fold-line.js';
import { pluralize } from '../components/format.js';
import { Markdown } from './markdown.js';
import { useItem } from './stored-item.js';
import { PageSession } from './tool-paths.js';
import { FileDiffs, isCommandCut, RawInput, isSelfExplanatory, ToolTarget } from './tool-text.js';
import { ItemText } from './full-text.js';

/** The most that is shown of one part. The rest can be downloaded. */
const SHOWN_BYTES = 4 << 20;

/** A text past either limit is probably partly scrolled out of view. */
const VISIBLE_LIMITS = { lines: 16, length: 1000 };

interface Subject {
  view: ReactNode;
  /** Everything has been loaded from the node. Approving is disabled until then. */
  complete: boolean;
}

function LengthWarning({ text, lineEnd = '\n' }: { text: string; lineEnd?: string }): ReactNode {
  const lines = text.trimEnd().split(lineEnd).length;
  if (lines <= VISIBLE_LIMITS.lines && text.length <= VISIBLE_LIMITS.length) return null;
  return (
    <p className="caution">
      It is long: {pluralize(lines, 'line')}, {pluralize(text.length, 'character')}. Read to its
      end.
    </p>
  );
}

/** Shows the preview if it is complete, and otherwise loads the full part. */
function usePart(
  { sessionId, itemId }: Action,
  part: 'input' | 'diff' | 'plan',
  preview: Action['diff'],
  show: (text: string) => ReactNode,
): Subject {
  const itemRef = { sessionId, itemId, part };
  const item = useItem(preview?.truncated ? itemRef : undefined, SHOWN_BYTES);
  if (!preview?.truncated) return { view: preview && show(preview.text), complete: true };
  return {
    view: <ItemText {...{ itemRef, item }}>{show}</ItemText>,
    complete: item.data !== undefined,
  };
}

export function useSubject(action: Action): Subject {
  const { type, title = '', command, paths, mcp, inputPreview } = action;
  const [expanded, setExpanded] = useState(false);
  const page = useContext(PageSession);
  const cwd = page?.sessionId === action.sessionId ? page.cwd : undefined;
  // A question's preview may only repeat its title, which the card already shows.
  const hasInput =
    inputPreview.text !== '' && !(type === 'question' && inputPreview.text === title);
  const isExplained =
    type === 'question'
      ? !mcp && !isCommandCut(action)
      : action.plan !== undefined || isSelfExplanatory(action, action.diff !== undefined);
  const diff = usePart(action, 'diff', action.diff, (text) => (
    <>
      <FileDiffs diff={text} named={paths} cwd={cwd} />
      <LengthWarning text={text} />
    </>
  ));
  const plan = usePart(action, 'plan', action.plan, (text) => (
    <div className="plan" role="region" aria-label="The plan" tabIndex={0}>
      <Markdown text={text} />
    </div>
  ));
  const input = usePart(
    action,
    'input',
    hasInput && (expanded || !isExplained) ? inputPreview : undefined,
    (text) => (
      <>
        <RawInput input={text} />
        <LengthWarning text={text} lineEnd={'\\n'} />
      </>
    ),
  );
  const view = (
    <>
      <ToolTarget {...action} cwd={cwd} />
      {isCommandCut(action) ? (
        <p className="caution">That is only the start of the command. All of it is below.</p>
      ) : (
        command && <LengthWarning text={command} />
      )}
      {diff.view}
      {plan.view}
      {hasInput && isExplained && (
        <div className="thought">
          <FoldLine open={expanded} onChange={setExpanded}>
            Raw input
          </FoldLine>
        </div>
      )}
      {input.view}
    </>
  );
  return { view, complete: diff.complete && plan.complete && (isExplained || input.complete) };
}

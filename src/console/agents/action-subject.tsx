// What a person is asked to judge: the command, the paths, the diff or the plan, and the tool's raw input.
import type { Action } from 'holdfast/browser';
import { useState, type ReactNode } from 'react';
import { FoldLine } from '../components/fold-line.js';
import { pluralize } from '../components/format.js';
import { Markdown } from './markdown.js';
import { useItem } from './stored-item.js';
import { FileDiffs, isCommandCut, RawInput, isSelfExplanatory, ToolTarget } from './tool-text.js';
import { ItemText } from './full-text.js';

/** Of one part. The rest can be downloaded. */
const SHOWN_BYTES = 4 << 20;

/** Past either of these, some of a text is likely to be scrolled out of sight. */
const IN_SIGHT = { lines: 16, length: 1000 };

interface Shown {
  view: ReactNode;
  /** None of it is still to be read from the node. */
  complete: boolean;
}

function LengthCaution({ text, lineEnd = '\n' }: { text: string; lineEnd?: string }): ReactNode {
  const lines = text.trimEnd().split(lineEnd).length;
  if (lines <= IN_SIGHT.lines && text.length <= IN_SIGHT.length) return null;
  return (
    <p className="caution">
      It is long: {pluralize(lines, 'line')}, {pluralize(text.length, 'character')}. Read to its
      end.
    </p>
  );
}

/** Shows the preview if that is whole, and otherwise reads the part. */
function usePart(
  { sessionId, itemId }: Action,
  part: 'input' | 'diff' | 'plan',
  preview: Action['diff'],
  show: (text: string) => ReactNode,
): Shown {
  const name = { sessionId, itemId, part };
  const item = useItem(preview?.truncated ? name : undefined, SHOWN_BYTES);
  if (!preview?.truncated) return { view: preview && show(preview.text), complete: true };
  return {
    view: <ItemText {...{ name, item }}>{show}</ItemText>,
    complete: item.data !== undefined,
  };
}

export function useSubject(action: Action): Shown {
  const { type, title = '', command, paths, mcp, inputPreview } = action;
  const [unfolded, setUnfolded] = useState(false);
  // A form's preview is its own words, which the card has already.
  const hasInput =
    inputPreview.text !== '' && !(type === 'question' && inputPreview.text === title);
  const isSaid =
    type === 'question'
      ? !mcp && !isCommandCut(action)
      : action.plan !== undefined || isSelfExplanatory(action, action.diff !== undefined);
  const diff = usePart(action, 'diff', action.diff, (text) => (
    <>
      <FileDiffs diff={text} named={paths} />
      <LengthCaution text={text} />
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
    hasInput && (unfolded || !isSaid) ? inputPreview : undefined,
    (text) => (
      <>
        <RawInput input={text} />
        <LengthCaution text={text} lineEnd={'\\n'} />
      </>
    ),
  );
  const view = (
    <>
      <ToolTarget {...action} />
      {isCommandCut(action) ? (
        <p className="caution">That is only the start of the command. All of it is below.</p>
      ) : (
        command && <LengthCaution text={command} />
      )}
      {diff.view}
      {plan.view}
      {hasInput && isSaid && (
        <div className="thought">
          <FoldLine open={unfolded} onChange={setUnfolded}>
            Raw input
          </FoldLine>
        </div>
      )}
      {input.view}
    </>
  );
  return { view, complete: diff.complete && plan.complete && (isSaid || input.complete) };
}

// One tool call in a transcript: a line, which opens to its input and output.
import { useState, type ReactNode } from 'react';
import { Badge } from '../parts/badge.js';
import { FoldLine } from '../parts/fold-line.js';
import { TOOL_STATES, type ToolItem } from './items.js';
import { gistOf, isEdit, ToolInput, ToolOutput } from './tool-text.js';
import { WholeText } from './whole-text.js';

/** A preview of this length may have been cut. Events have at most 2,048 characters. */
const MAYBE_CUT = 2000;

export function ToolCall({
  sessionId,
  itemId,
  toolName,
  title,
  input,
  output,
  state,
}: ToolItem & { sessionId: string }): ReactNode {
  const [chosen, choose] = useState<boolean>();
  const running = state === 'running';
  const cut = (text = ''): boolean => text.length >= MAYBE_CUT;
  const open = chosen ?? (running ? Boolean(output) : isEdit(output) && !cut(output));
  const gist = gistOf(input) ?? (title === toolName ? '' : title);
  const showInput = (text: string): ReactNode => <ToolInput input={text} />;
  const showOutput = (text: string): ReactNode => <ToolOutput output={text} />;
  return (
    <div className="tool">
      <FoldLine open={open} onChange={choose}>
        <strong>{toolName}</strong>
        <code>{gist}</code>
        <Badge status={TOOL_STATES[state]} />
      </FoldLine>
      {open && (
        <div className="tool-body">
          {input &&
            !isEdit(output) &&
            (cut(input) ? (
              <WholeText {...{ sessionId, itemId }} part="input">
                {showInput}
              </WholeText>
            ) : (
              showInput(input)
            ))}
          {output &&
            (cut(output) && !running ? (
              <WholeText {...{ sessionId, itemId }} part="output">
                {showOutput}
              </WholeText>
            ) : (
              showOutput(output)
            ))}
          {!input && !output && <p className="hint">The agent gave no input or output for it.</p>}
        </div>
      )}
    </div>
  );
}

// What an agent asks to do, and the two answers.
import type { Action } from 'holdfast/browser';
import { Check, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { visible } from '../parts/format.js';
import { useAction, useVisit } from '../state/visit.js';
import { ToolInput } from './tool-text.js';
import { WholeText } from './whole-text.js';

/** A card that has just slid under the pointer must not take the second half of a double click. */
function isFirstClick({ detail }: { detail: number }): boolean {
  return detail <= 1;
}

export function Approval({ action }: { action: Action }): ReactNode {
  const { client, overview, may } = useVisit();
  const [run, busy] = useAction();
  const { sessionId, actionId, itemId, toolName, title, inputPreview, inputRevision } = action;
  const respond = async (optionId: 'allow' | 'deny'): Promise<void> => {
    const answer = client.call('agent.respond', { sessionId, actionId, optionId, inputRevision });
    overview.note((await answer.finally(() => may.roam && overview.reviewActions())).session);
  };
  return (
    <div className="approval" role="group" aria-label={`Approval of ${toolName}`}>
      <p>
        It asks to use <strong>{visible(toolName)}</strong>
        {title && title !== toolName && <span className="hint"> · {visible(title)}</span>}
      </p>
      {inputPreview.truncated ? (
        <WholeText {...{ sessionId, itemId }} part="input">
          {(input) => <ToolInput input={input} />}
        </WholeText>
      ) : (
        inputPreview.text && <ToolInput input={inputPreview.text} />
      )}
      {may.approve && (
        <div className="line actions">
          <Button
            look="primary"
            icon={Check}
            busy={busy}
            onClick={(event) => isFirstClick(event) && run(() => respond('allow'))}
          >
            Approve
          </Button>
          <Button
            icon={X}
            busy={busy}
            onClick={(event) => isFirstClick(event) && run(() => respond('deny'))}
          >
            Deny
          </Button>
        </div>
      )}
    </div>
  );
}

// What an agent asks to do, and the two answers.
import type { Action } from 'holdfast/browser';
import { Check, X } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { counted, size, visible } from '../parts/format.js';
import { Answer } from '../parts/states.js';
import { useAction, useQuery, useVisit } from '../state/visit.js';
import { ToolInput } from './tool-text.js';
import { Rest } from './whole-text.js';

/** A card that has just come or moved under the pointer takes no click for this long. */
const SETTLE_MS = 500;

/** Past either of these, some of an input is likely to be scrolled out of sight. */
const IN_SIGHT = { lines: 12, length: 500 };

/** `place` changes when the card moves. */
export function Approval({ action, place }: { action: Action; place: number }): ReactNode {
  const { client, overview, may } = useVisit();
  const [run, busy] = useAction();
  const { sessionId, actionId, itemId, toolName, title, inputPreview, inputRevision } = action;
  const params = { sessionId, itemId, part: 'input' } as const;
  const whole = useQuery(
    'agent.toolResult',
    inputPreview.truncated ? params : undefined,
    inputRevision,
  );
  const input = inputPreview.truncated
    ? whole.data && new TextDecoder().decode(whole.data.data)
    : inputPreview.text;
  const lines = input?.split('\\n').length ?? 0;
  const [settledAt, settle] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => settle(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  const settling = settledAt !== place;
  const respond = async (optionId: 'allow' | 'deny'): Promise<void> => {
    const answer = client.call('agent.respond', { sessionId, actionId, optionId, inputRevision });
    overview.note((await answer.finally(() => may.roam && overview.reviewActions())).session);
  };
  const choice = (optionId: 'allow' | 'deny', ready: boolean): Parameters<typeof Button>[0] => ({
    busy: busy || settling || !ready,
    // A key has no `detail`, and stays with its button wherever that moves.
    onClick: ({ detail }) => ready && !(settling && detail > 0) && run(() => respond(optionId)),
  });
  return (
    <div className="approval" role="group" aria-label={`Approval of ${toolName}`}>
      <p>
        It asks to use <strong>{visible(toolName)}</strong>
        {title && title !== toolName && <span className="hint"> · {visible(title)}</span>}
      </p>
      {input && <ToolInput input={input} />}
      {inputPreview.truncated && (
        <Answer to={whole} what="its input">
          {(first) => <Rest params={params} first={first} />}
        </Answer>
      )}
      {input && (lines > IN_SIGHT.lines || input.length > IN_SIGHT.length) && (
        <p className="caution">
          It is long: {counted(lines, 'line')}, {size(inputPreview.byteLength)}. Read to its end.
        </p>
      )}
      {may.approve && (
        <div className="line actions">
          <Button look="primary" icon={Check} {...choice('allow', input !== undefined)}>
            Approve
          </Button>
          <Button icon={X} {...choice('deny', true)}>
            Deny
          </Button>
        </div>
      )}
    </div>
  );
}

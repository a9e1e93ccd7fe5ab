// The "Needs you" section: approvals, questions and failures, each with controls to respond.
import { ArrowDown, CircleCheck, Server, X } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { ActionCard } from '../agents/action-card.js';
import { NodeAdvice } from '../nodes/nodes.js';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { formatAge, shortLocation } from '../components/format.js';
import { Loading } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { nameOf, useNeeds, type Need } from '../state/needs.js';
import { NODES, sessionHref } from '../state/route.js';
import { markSeen, mayMarkSeen } from '../state/seen.js';
import { statusOfAction } from '../state/status.js';
import { useClock, useApp } from '../state/hooks.js';
import { Question } from '../terminals/question.js';
import { Failure } from './failure.js';
import { useMovedCardGuard } from './moved-cards.js';
import { useStableOrder } from './stable-order.js';

/** Each card makes its own calls, so only this many are shown at first. */
const CARDS = 6;

/** What the card offers. Without the session's facts, that is only the item's own text. */
function NeedBody({ need, place }: { need: Need; place: number }): ReactNode {
  const { kind, action, facts, detail } = need;
  if (action) return <ActionCard action={action} place={place} />;
  if (kind === 'input' && facts?.kind === 'terminal') return <Question facts={facts} />;
  if (kind === 'failure' && facts) return <Failure facts={facts} />;
  return (
    <>
      {detail && <Code>{detail}</Code>}
      {kind === 'blocked' && <p className="hint">Open the terminal to answer it.</p>}
    </>
  );
}

function NeedCard({ need, now, place }: { need: Need; now: number; place: number }): ReactNode {
  const app = useApp();
  const { session, node, action, facts } = need;
  if (!session)
    return (
      <li className="card need bad" tabIndex={-1}>
        <div className="line">
          <Server size={16} aria-hidden />
          <h3>
            <a href={NODES}>{node}</a>
          </h3>
          <Badge status={[need.summary, 'bad']} />
        </div>
        <NodeAdvice node={node} />
      </li>
    );
  const { sessionId, title, kind } = session;
  const tone = need.kind === 'failure' ? 'bad' : 'waiting';
  return (
    <li className={`card need ${tone}`} tabIndex={-1}>
      <div className="line">
        <KindIcon kind={kind} />
        <h3>
          <a href={sessionHref(sessionId)}>{title}</a>
        </h3>
        <Badge status={action ? statusOfAction(action) : [need.summary, tone]} />
        <span className="spacer" />
        <span className="hint wide-only">
          {node} · {formatAge(need.at, now)}
        </span>
        {!action && mayMarkSeen(app) && (
          <Button
            look="quiet"
            icon={X}
            label={`Dismiss ${title}`}
            onClick={() => markSeen(app, [need])}
          />
        )}
      </div>
      {action && facts && (
        <span className="about" title={facts.cwd}>
          In {shortLocation(facts)}
        </span>
      )}
      <NeedBody need={need} place={place} />
    </li>
  );
}

export function NeedsYou(): ReactNode {
  const section = useRef<HTMLElement>(null);
  const app = useApp();
  const loaded = useObservable(app.overview.inbox) !== undefined;
  const [shown, setShown] = useState(CARDS);
  const { cards, total } = useStableOrder(useNeeds(), shown, section);
  const now = useClock(10_000);
  useMovedCardGuard(section);
  const failures = cards.filter(({ kind }) => kind === 'failure');
  return (
    <section ref={section} aria-labelledby="needs-you">
      <div className="section-head">
        <h2 id="needs-you">Needs you</h2>
        {total > 0 && <span className="count urgent">{total}</span>}
        <span className="spacer" />
        {failures.length > 1 && mayMarkSeen(app) && (
          <Button look="quiet" onClick={() => markSeen(app, failures)}>
            Dismiss {failures.length} failures
          </Button>
        )}
        {cards.length > 1 && (
          <span className="skip-cards">
            <Button
              look="quiet"
              icon={ArrowDown}
              label="Skip to the sessions"
              onClick={() => section.current?.nextElementSibling?.scrollIntoView()}
            />
          </span>
        )}
      </div>
      {total > 0 && (
        <ul className="needs">
          {cards.map((need, place) => (
            <NeedCard key={nameOf(need)} need={need} place={place} now={now} />
          ))}
        </ul>
      )}
      {total > cards.length && (
        <Button onClick={() => setShown(shown + 2 * CARDS)}>
          Show more: {total - cards.length} left
        </Button>
      )}
      {total === 0 && !loaded && <Loading what="what needs you" />}
      {total === 0 && loaded && (
        <p className="card all-clear">
          <CircleCheck size={16} aria-hidden />
          <span>
            <strong>Nothing needs you.</strong> Approvals, questions and failures will show here.
            Turn on the bell to get notifications.
          </span>
        </p>
      )}
    </section>
  );
}

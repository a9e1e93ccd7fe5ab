// The "Needs you" section: approvals, questions and failures, each with controls to respond.
import { ArrowDown, CircleCheck, Server, X } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { ActionCard } from '../agents/action-card.js';
import { NodeAdvice } from '../nodes/nodes.js';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { formatAge, shortLocation } from '../components/format.js';
import { Loading } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { nameOf, useNeeds, type Need } from '../state/needs.js';
import { NODES, sessionHref } from '../state/route.js';
import { statusOf, statusOfAction } from '../state/status.js';
import { dismiss } from '../state/storage.js';
import { useClock, useApp } from '../state/hooks.js';
import { Question } from '../terminals/question.js';
import { Failure } from './failure.js';
import { useMovedCardGuard } from './moved-cards.js';
import { useStableOrder } from './stable-order.js';

/** Each card makes its own calls, so only this many are shown at first. */
const CARDS = 6;

function NeedCard({ need, now, place }: { need: Need; now: number; place: number }): ReactNode {
  if (need.kind === 'node')
    return (
      <li className="card need bad" tabIndex={-1}>
        <div className="line">
          <Server size={16} aria-hidden />
          <h3>
            <a href={NODES}>{need.node.node}</a>
          </h3>
          <Badge status={['Unreachable', 'bad']} />
        </div>
        <NodeAdvice node={need.node.node} />
      </li>
    );
  const { sessionId } = need.kind === 'approval' ? need.action : need.session;
  const { title = 'An agent', kind = 'agent', node } = need.session ?? {};
  return (
    <li className={`card need ${need.kind === 'failure' ? 'bad' : 'waiting'}`} tabIndex={-1}>
      <div className="line">
        <KindIcon kind={kind} />
        <h3>
          <a href={sessionHref(sessionId)}>{title}</a>
        </h3>
        <Badge
          status={need.kind === 'approval' ? statusOfAction(need.action) : statusOf(need.session)}
        />
        <span className="spacer" />
        <span className="hint wide-only">
          {node} ·{' '}
          {formatAge(
            need.kind === 'approval' ? need.action.requestedAt : need.session.lastActive,
            now,
          )}
        </span>
        {need.kind !== 'approval' && (
          <Button
            look="quiet"
            icon={X}
            label={`Dismiss ${title}`}
            onClick={() => dismiss([need.key])}
          />
        )}
      </div>
      {need.kind === 'approval' && need.session && (
        <span className="about" title={need.session.cwd}>
          In {shortLocation(need.session)}
        </span>
      )}
      {need.kind === 'approval' && <ActionCard action={need.action} place={place} />}
      {need.kind === 'input' && <Question facts={need.session} />}
      {need.kind === 'failure' && <Failure facts={need.session} />}
    </li>
  );
}

export function NeedsYou(): ReactNode {
  const section = useRef<HTMLElement>(null);
  const { loaded } = useObservable(useApp().overview.listing);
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
        {failures.length > 1 && (
          <Button look="quiet" onClick={() => dismiss(failures.map(({ key }) => key))}>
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

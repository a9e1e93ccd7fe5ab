// An agent's conversation. It scrolls from the bottom, so the browser keeps the end in sight.
import type { AgentFacts } from 'holdfast/browser';
import { ArrowDown, LoaderCircle, MessageSquare, Paperclip } from 'lucide-react';
import { memo, useEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { FoldLine } from '../parts/fold-line.js';
import { Empty, Loading, Problem } from '../parts/states.js';
import { useCell } from '../state/cell.js';
import { statusOf } from '../state/status.js';
import { useAction, useVisit } from '../state/visit.js';
import { History } from './history.js';
import { itemsOf, type Item } from './items.js';
import { Markdown } from './markdown.js';
import { ToolCall } from './tool-call.js';
import { WholeText } from './whole-text.js';

const NEAR_END_PX = 80;

function Thought({ text }: { text: string }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <div className="thought">
      <FoldLine open={open} onChange={setOpen}>
        Thought
      </FoldLine>
      {open && <Markdown text={text} />}
    </div>
  );
}

function Prompt({
  sessionId,
  itemId,
  text,
  truncated,
  by,
  at,
  files,
}: Item & { kind: 'prompt'; sessionId: string }): ReactNode {
  const [whole, setWhole] = useState(false);
  const show = (shown: string): ReactNode => <p className="verbatim">{shown}</p>;
  return (
    <div className="prompt">
      <span className="hint">
        {by} · {new Date(at).toLocaleTimeString([], { timeStyle: 'short' })}
      </span>
      {whole ? (
        <WholeText {...{ sessionId, itemId }} part="input">
          {show}
        </WholeText>
      ) : (
        show(text)
      )}
      {truncated && !whole && <Button onClick={() => setWhole(true)}>Show all of it</Button>}
      {files && (
        <span className="line wraps">
          {files.split('\n').map((name, index) => (
            <span key={index} className="chip">
              <Paperclip size={12} aria-hidden /> {name}
            </span>
          ))}
        </span>
      )}
    </div>
  );
}

/** An item's fields are all plain values, so one that has not changed is not drawn again. */
const Entry = memo(function Entry(item: Item & { sessionId: string }): ReactNode {
  if (item.kind === 'tool') return <ToolCall {...item} />;
  if (item.kind === 'prompt') return <Prompt {...item} />;
  if (item.kind === 'message') return <Markdown text={item.text} />;
  return item.kind === 'thought' ? (
    <Thought text={item.text} />
  ) : (
    <p className={`note ${item.kind}`}>{item.text}</p>
  );
});

export function Transcript({
  facts,
  children,
}: {
  facts: AgentFacts;
  children: ReactNode;
}): ReactNode {
  const { client, may } = useVisit();
  const { sessionId } = facts;
  const history = useMemo(() => new History(client, sessionId), [client, sessionId]);
  useEffect(() => {
    const ending = new AbortController();
    void history.follow(ending.signal);
    return () => ending.abort();
  }, [history]);
  const { events, older, gap, loaded, error } = useCell(history.held);
  const items = useMemo(() => itemsOf(events), [events]);
  const [run, busy] = useAction();
  const [atEnd, setAtEnd] = useState(true);
  const scroller = useRef<HTMLDivElement>(null);
  const [phase, tone] = statusOf(facts);
  return (
    <div className="transcript-frame">
      <div
        ref={scroller}
        className="transcript"
        role="region"
        aria-label="Transcript"
        tabIndex={0}
        onScroll={({ currentTarget }) => {
          const near = currentTarget.scrollTop > -NEAR_END_PX;
          history.look(near);
          setAtEnd(near);
        }}
      >
        <div className="column">
          {older && (
            <Button busy={busy} onClick={() => run(() => history.loadOlder())}>
              Show earlier
            </Button>
          )}
          {!older && gap && <p className="note">What came before is no longer kept.</p>}
          {!loaded && !error && <Loading what="the transcript" />}
          {loaded && items.size === 0 && (
            <Empty icon={MessageSquare} title="No turns yet">
              {may.operate && facts.capabilities.queue
                ? 'Write a prompt below to begin.'
                : 'Its prompts and answers will show here.'}
            </Empty>
          )}
          {[...items].map(([key, item]) => (
            <Entry key={key} {...item} sessionId={sessionId} />
          ))}
          {tone === 'busy' && (
            <p className="note">
              <LoaderCircle className="spin" size={14} aria-hidden />{' '}
              {facts.setup?.state === 'running' ? 'Running its setup' : phase}…
            </p>
          )}
          {error && <Problem>{error} This page keeps trying.</Problem>}
          {children}
        </div>
      </div>
      {!atEnd && (
        <Button icon={ArrowDown} onClick={() => scroller.current?.scrollTo({ top: 0 })}>
          To the end
        </Button>
      )}
    </div>
  );
}

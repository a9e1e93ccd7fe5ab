// An agent's transcript. It follows the end until the person scrolls up.
import type { AgentFacts } from 'holdfast/browser';
import {
  ArrowDown,
  CircleAlert,
  Info,
  LoaderCircle,
  MessageSquare,
  Paperclip,
  TriangleAlert,
} from 'lucide-react';
import { memo, useEffect, useImperativeHandle, useMemo, type ReactNode, type Ref } from 'react';
import { Button } from '../components/button.js';
import { FoldLine } from '../components/fold-line.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { usePlace } from '../state/place.js';
import { statusOf } from '../state/status.js';
import { useAction, useApp } from '../state/hooks.js';
import { ReturnedContent } from './returned-content.js';
import { TranscriptHistory } from './history.js';
import { itemsOf, type Item } from './items.js';
import { Markdown } from './markdown.js';
import { Reply } from './reply.js';
import { Todos } from './todos.js';
import { ToolCall } from './tool-call.js';
import { fullUsage } from './usage.js';
import { readScrollPlace, useScrollPlace } from './use-scroll-place.js';
import { FullText } from './full-text.js';

/** A plan of this length may have been truncated, since events hold at most 65,536 characters. */
const PLAN_MAYBE_CUT = 65_535;

const NOTICES = {
  info: [Info, 'Notice'],
  warning: [TriangleAlert, 'Warning'],
  error: [CircleAlert, 'Error'],
} as const;

/** Whether an item is expanded. That is part of a person's place, since it decides what is in view. */
function useExpanded(sessionId: string, itemKey: string): [boolean, (open: boolean) => void] {
  const [value, setValue] = usePlace(sessionId, `open ${itemKey}`);
  return [value !== undefined, (open) => setValue(open ? 'true' : undefined)];
}

function Thought({
  sessionId,
  itemKey,
  text,
}: Record<'sessionId' | 'itemKey' | 'text', string>): ReactNode {
  const [open, setOpen] = useExpanded(sessionId, itemKey);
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
  prompt,
  truncated,
  caller,
  at,
  attachments = [],
}: Item & { type: 'prompt'; sessionId: string }): ReactNode {
  const [whole, setWhole] = useExpanded(sessionId, itemId);
  const show = (shown: string): ReactNode => <p className="verbatim">{shown}</p>;
  return (
    <div className="prompt">
      <span className="hint">
        {caller.id} · {new Date(at).toLocaleTimeString([], { timeStyle: 'short' })}
      </span>
      {whole ? (
        <FullText {...{ sessionId, itemId }} part="input">
          {show}
        </FullText>
      ) : (
        show(prompt)
      )}
      {truncated && !whole && <Button onClick={() => setWhole(true)}>Show all of it</Button>}
      {attachments.length > 0 && (
        <span className="line wraps">
          {attachments.map(({ name = 'An image' }, index) => (
            <span key={index} className="chip">
              <Paperclip size={12} aria-hidden /> {name}
            </span>
          ))}
        </span>
      )}
    </div>
  );
}

type EntryProps = Item & { itemKey: string; sessionId: string; cwd: string };

function contentOf(item: EntryProps): ReactNode {
  const { sessionId } = item;
  switch (item.type) {
    case 'tool':
      return <ToolCall {...item} />;
    case 'prompt':
      return <Prompt {...item} />;
    case 'message':
      return <Markdown text={item.text} />;
    case 'thought':
      return <Thought {...item} />;
    case 'content':
      return <ReturnedContent sessionId={sessionId} content={item.content} />;
    case 'todos':
      return <Todos todos={item.todos} />;
    case 'reply':
      return <Reply action={item.action} />;
    case 'plan': {
      const { itemId, markdown } = item;
      const whole = markdown.length < PLAN_MAYBE_CUT ? markdown : undefined;
      return (
        <div className="plan" role="group" aria-label="Plan">
          <FullText {...{ sessionId, itemId, whole }} part="plan">
            {(text) => <Markdown text={text} />}
          </FullText>
        </div>
      );
    }
    case 'notice': {
      const [Icon, label] = NOTICES[item.level];
      return (
        <p className={`note ${item.level}`}>
          <Icon size={14} role="img" aria-label={label} /> {item.text}
        </p>
      );
    }
    case 'note':
      return (
        <>
          {item.text && <p className={`note ${item.level}`}>{item.text}</p>}
          {item.usage && <p className="note usage">{fullUsage(item.usage)}</p>}
        </>
      );
  }
}

/**
 * An item's fields are primitives or parts of events, so `memo` skips items that have not changed.
 */
const Entry = memo(function Entry(item: EntryProps): ReactNode {
  return (
    <div className="transcript-item" data-item={item.itemKey} data-type={item.type}>
      {contentOf(item)}
    </div>
  );
});

function activityOf(facts: AgentFacts): string {
  if (facts.setup?.state === 'running') return 'Running its setup';
  return facts.waitingForProcess ? 'Waiting for another agent to finish' : statusOf(facts)[0];
}

export interface TranscriptHandle {
  jumpToLatest(): void;
}

export function Transcript({
  facts,
  ref,
  children,
}: {
  facts: AgentFacts;
  ref: Ref<TranscriptHandle>;
  children: ReactNode;
}): ReactNode {
  const { client, can } = useApp();
  const { sessionId, cwd } = facts;
  const history = useMemo(
    () => new TranscriptHistory(client, sessionId, readScrollPlace(sessionId)?.seq),
    [client, sessionId],
  );
  useEffect(() => {
    const controller = new AbortController();
    void history.follow(controller.signal);
    return () => controller.abort();
  }, [history]);
  const { events, older, gap, loaded, error } = useObservable(history.view);
  const { items, seqs } = useMemo(() => itemsOf(events), [events]);
  // A busy agent's facts change far more often than its transcript is rendered.
  const entries = useMemo(
    () =>
      [...items].map(([key, item]) => (
        <Entry key={key} {...item} itemKey={key} sessionId={sessionId} cwd={cwd} />
      )),
    [items, sessionId, cwd],
  );
  const [run, busy] = useAction();
  const { scroller, list, keeper, isFollowing, jumpToLatest } = useScrollPlace({
    sessionId,
    history,
    loaded,
    seqs,
  });
  useImperativeHandle(ref, () => ({ jumpToLatest }));
  const [, tone] = statusOf(facts);
  return (
    <div className="transcript-frame">
      <div
        ref={scroller}
        className="transcript"
        role="region"
        aria-label="Transcript"
        tabIndex={0}
        onClick={({ target }) => {
          // Following the end would push the row that is being opened out of view.
          if (target instanceof Element && target.closest('[data-item] [aria-expanded=false]'))
            keeper.current?.stay();
        }}
      >
        <div ref={list} className="column">
          {older && (
            <Button busy={busy} onClick={() => run('Show earlier', () => history.loadOlder())}>
              Show earlier
            </Button>
          )}
          {!older && gap && <p className="note">What came before is no longer kept.</p>}
          {!loaded && !error && <Loading what="the transcript" />}
          {loaded && items.size === 0 && (
            <Empty icon={MessageSquare} title="No turns yet">
              {can.operate && facts.capabilities.queue
                ? 'Write a prompt below to begin.'
                : 'Its prompts and answers will show here.'}
            </Empty>
          )}
          {entries}
          {tone === 'busy' && (
            <p className="note">
              <LoaderCircle className="spin" size={14} aria-hidden /> {activityOf(facts)}…
            </p>
          )}
          {error && <Problem>{error} This page keeps trying.</Problem>}
          {children}
        </div>
      </div>
      {!isFollowing && (
        <Button
          icon={ArrowDown}
          onClick={() => {
            // The button disappears, and the focus would be lost with it.
            scroller.current?.focus({ preventScroll: true });
            jumpToLatest();
          }}
        >
          Jump to latest
        </Button>
      )}
    </div>
  );
}

// The log of a terminal session: all of its retained output, as lines in colour.
import type { TerminalFacts } from 'holdfast/browser';
import { ArrowDownToLine, ScrollText } from 'lucide-react';
import { useEffect, useId, useMemo, useState, useSyncExternalStore } from 'react';
import type { KeyboardEvent, ReactNode } from 'react';
import { flushSync } from 'react-dom';
import { Button } from '../components/button.js';
import { formatBytes } from '../components/format.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { usePlace } from '../state/place.js';
import { isLive } from '../state/status.js';
import { LogBar } from './log-bar.js';
import type { LogController } from './log-controller.js';
import { LogLines } from './log-lines.js';
import { LogScrollbar } from './log-scrollbar.js';
import { isAtStart, linesOf, offsetOf, type LogWindow } from './log-window.js';
import type { Match, Target } from './target.js';
import { useLog } from './use-log.js';

/** Page Up and Page Down leave some lines in view. */
const PAGE_SHARE = 0.9;

function isWhole(window: LogWindow): boolean {
  return isAtStart(window) && window.readTo !== undefined;
}

function Status({ controller, live }: { controller: LogController; live: boolean }): ReactNode {
  const following = useObservable(controller.following);
  return live && following && <span className="badge busy">Following</span>;
}

function JumpToEnd({ controller, live }: { controller: LogController; live: boolean }): ReactNode {
  const { scroll, viewport } = controller;
  const isAtEnd = useSyncExternalStore(scroll.subscribe, () => scroll.get().at === 1);
  const jump = (): void => {
    controller.goTo('end');
    viewport.element.focus({ preventScroll: true });
  };
  return (
    !isAtEnd && (
      <div className="log-jump">
        <Button icon={ArrowDownToLine} onClick={jump}>
          {live ? 'Follow the output' : 'Go to the end'}
        </Button>
      </div>
    )
  );
}

/** Browsers add a newline between blocks, which would break up a line that came in parts. */
function useExactCopy(controller: LogController | undefined): void {
  useEffect(() => {
    const onCopy = (event: ClipboardEvent): void => {
      const range = controller?.viewport.selection;
      if (!range || !controller.viewport.element.contains(range.commonAncestorContainer)) return;
      const contents = range.cloneContents();
      for (const note of contents.querySelectorAll('.log-note')) note.remove();
      event.clipboardData?.setData('text/plain', contents.textContent ?? '');
      event.preventDefault();
    };
    document.addEventListener('copy', onCopy);
    return () => document.removeEventListener('copy', onCopy);
  }, [controller]);
}

interface Props {
  facts: TerminalFacts;
  target?: Target;
  matches: Match[];
  /** Shown at the start of the bar, and below the lines. */
  tools: ReactNode;
  footer: ReactNode;
}

export function LogView({ facts, target, matches, tools, footer }: Props): ReactNode {
  const { sessionId } = facts;
  const id = useId();
  const { viewport, controller, window, problem } = useLog(sessionId, target);
  const [unwrapped, setUnwrapped] = usePlace(sessionId, 'log unwrapped');
  const [partlySelected, setPartlySelected] = useState(false);
  const highlights = useMemo(() => ({ matches, target }), [matches, target]);
  const live = isLive(facts);
  useExactCopy(controller);

  const onKeyDown = (event: KeyboardEvent<HTMLElement>): void => {
    const { key, currentTarget: element, shiftKey, altKey } = event;
    const selectsAll = key === 'a' && (event.ctrlKey || event.metaKey);
    const [isUp, isDown] = [key === 'PageUp', key === 'PageDown'];
    if (shiftKey || altKey) return;
    if (key === 'Home' || (key === 'ArrowUp' && event.metaKey)) controller?.goTo({ offset: 0 });
    else if (key === 'End' || (key === 'ArrowDown' && event.metaKey)) controller?.goTo('end');
    // The browser's own animated scroll would be cut short when lines are added above.
    else if ((isUp || isDown) && !event.ctrlKey)
      element.scrollBy(0, element.clientHeight * (isUp ? -PAGE_SHARE : PAGE_SHARE));
    else if (selectsAll) {
      getSelection()?.selectAllChildren(element);
      setPartlySelected(window !== undefined && !isWhole(window));
    } else return;
    event.preventDefault();
  };
  const toggleWrap = (): void =>
    controller?.keepPlace(() => flushSync(() => setUnwrapped(unwrapped ? undefined : 'yes')));

  const discarded = window ? offsetOf(window.retained.start) : 0;
  const isEmpty = window && isWhole(window) && linesOf(window).length === 0;
  const status = controller && window && (
    <>
      <Status controller={controller} live={live} />
      <span>{formatBytes(offsetOf(window.retained.end) - discarded)}</span>
    </>
  );
  return (
    <div className="screen-card">
      <LogBar {...{ facts, tools, status, toggleWrap }} wraps={!unwrapped} />
      <div className="screen log">
        <div
          ref={viewport}
          id={id}
          className="log-viewport"
          role="region"
          aria-label="Log"
          tabIndex={0}
          onKeyDown={onKeyDown}
          onPointerDown={() => setPartlySelected(false)}
          onBlur={() => setPartlySelected(false)}
        >
          <div
            className={['log-text', unwrapped && 'unwrapped', !facts.pty && 'piped']
              .filter(Boolean)
              .join(' ')}
          >
            {window && discarded > 0 && isAtStart(window) && (
              <p className="log-note">The first {formatBytes(discarded)} are no longer kept.</p>
            )}
            {window?.pages.map(({ key, lines, afterGap }) => (
              <div key={key} className="log-page">
                {afterGap && <p className="log-note">Some output here is no longer kept.</p>}
                <LogLines {...{ lines, highlights }} />
              </div>
            ))}
            {window && <LogLines lines={window.unfinished} highlights={highlights} />}
          </div>
        </div>
        {controller && <LogScrollbar controller={controller} controls={id} />}
        {controller && <JumpToEnd {...{ controller, live }} />}
        {window && (problem || partlySelected) && (
          <div className="log-notice">
            {problem ? (
              <Problem>{problem}</Problem>
            ) : (
              <p role="status">
                Only the nearby lines are selected. Download the log for all of it.
              </p>
            )}
          </div>
        )}
        {!window && (
          <div className="screen-cover">
            {problem ? <Problem>{problem}</Problem> : <Loading what="the log" />}
          </div>
        )}
        {isEmpty && (
          <div className="screen-cover">
            <Empty icon={ScrollText} title="No output">
              {discarded > 0
                ? 'Its output is no longer kept.'
                : live
                  ? 'Whatever it prints will appear here.'
                  : 'It printed nothing.'}
            </Empty>
          </div>
        )}
      </div>
      {footer}
    </div>
  );
}

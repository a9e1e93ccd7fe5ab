// The scrolling part of an open file. Its position survives an edit, a reload and a change of tab.
import { Component, useLayoutEffect, useRef, type ReactNode, type RefObject } from 'react';
import { readPlace, setPlace } from '../state/place.js';
import { displayName } from './paths.js';

/** An edit may remove the top row, so this many rows are candidates for the anchor. */
const ANCHOR_ROWS = 40;

type Anchors = { row: Element; top: number }[];

/**
 * Keeps the top row in place when rows above it come or go. Browsers' own anchoring misses rows that
 * were rendered after the last scroll. Only a class can measure just before React's update.
 */
class ScrollAnchor extends Component<{
  scroller: RefObject<HTMLElement | null>;
  children: ReactNode;
}> {
  override getSnapshotBeforeUpdate(): Anchors {
    const scroller = this.props.scroller.current;
    if (!scroller?.scrollTop) return [];
    const { top } = scroller.getBoundingClientRect();
    const isInView = (element: Element): boolean => element.getBoundingClientRect().bottom > top;
    const block = [...scroller.querySelectorAll('.code-block')].find(isInView);
    return [...(block?.children ?? [])]
      .filter(isInView)
      .slice(0, ANCHOR_ROWS)
      .map((row) => ({ row, top: row.getBoundingClientRect().top }));
  }

  override componentDidUpdate(_props: unknown, _state: unknown, anchors: Anchors): void {
    const anchor = anchors.find(({ row }) => row.isConnected);
    const moved = anchor && anchor.row.getBoundingClientRect().top - anchor.top;
    if (moved) this.props.scroller.current?.scrollBy({ top: moved });
  }

  override render(): ReactNode {
    return this.props.children;
  }
}

interface Props {
  sessionId: string;
  /** The name under which the position is remembered. */
  place: string;
  path: string;
  children: ReactNode;
}

/** Mount it together with its content, or there is nothing to scroll yet. */
export function FileBody({ sessionId, place, path, children }: Props): ReactNode {
  const body = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [scrolledPath, top] = readPlace(sessionId, place)?.split('\0') ?? [];
    if (scrolledPath === path) body.current?.scrollTo({ top: Number(top) });
  }, [sessionId, place, path]);
  return (
    <div
      ref={body}
      className="file-body"
      role="region"
      aria-label={displayName(path)}
      tabIndex={0}
      onScrollEnd={({ currentTarget }) =>
        setPlace(sessionId, place, `${path}\0${currentTarget.scrollTop}`)
      }
    >
      <ScrollAnchor scroller={body}>{children}</ScrollAnchor>
    </div>
  );
}

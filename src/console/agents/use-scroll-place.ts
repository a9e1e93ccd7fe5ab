// Connects a transcript to its ScrollKeeper, and remembers the position as the session's place.
import { useLayoutEffect, useRef, useState, type RefObject } from 'react';
import { login } from '../state/login.js';
import { readPlace, setPlace } from '../state/place.js';
import { throttled } from '../state/timers.js';
import type { TranscriptHistory } from './history.js';
import { ScrollKeeper, type Anchor } from './scroll-keeper.js';

const SAVE_REST_MS = 300;

/** `seq` is the event with which the anchor's item begins, so the page knows how far back to load. */
export type ScrollPlace = Anchor & { seq: number };

export function readScrollPlace(sessionId: string): ScrollPlace | undefined {
  return JSON.parse(readPlace(sessionId, 'transcript') ?? 'null') ?? undefined;
}

interface Options {
  sessionId: string;
  history: Pick<TranscriptHistory, 'setFollowing' | 'renderMore'>;
  /** The position can be restored only once the items are there. */
  loaded: boolean;
  /** The first event of each item. */
  seqs: ReadonlyMap<string, number>;
}

interface Scrolling {
  scroller: RefObject<HTMLDivElement | null>;
  list: RefObject<HTMLDivElement | null>;
  keeper: RefObject<ScrollKeeper | undefined>;
  isFollowing: boolean;
  jumpToLatest(): void;
}

export function useScrollPlace({ sessionId, history, loaded, seqs }: Options): Scrolling {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const keeper = useRef<ScrollKeeper>(undefined);
  const renderedSeqs = useRef(seqs);
  const [isFollowing, setFollowing] = useState(true);
  useLayoutEffect(() => {
    renderedSeqs.current = seqs;
    keeper.current?.sync();
  });
  useLayoutEffect(() => {
    if (!loaded || !scroller.current || !list.current) return;
    const controller = new AbortController();
    const { signal } = controller;
    let place = readScrollPlace(sessionId);
    const save = (): void => {
      // A logout erases the places before this view is removed.
      if (login.get().stage === 'in')
        setPlace(sessionId, 'transcript', place && JSON.stringify(place));
    };
    const saveSoon = throttled(save, SAVE_REST_MS, signal);
    const onMove = (anchor: Anchor | undefined): void => {
      place = anchor && { ...anchor, seq: renderedSeqs.current.get(anchor.item) ?? 0 };
      history.setFollowing(!anchor);
      setFollowing(!anchor);
      saveSoon();
    };
    const listener = { onMove, renderMore: () => history.renderMore() };
    const { sync } = (keeper.current = new ScrollKeeper(
      scroller.current,
      list.current,
      listener,
      place,
    ));
    setFollowing(!place);
    sync();
    const sizes = new ResizeObserver(sync);
    for (const element of [scroller.current, list.current]) sizes.observe(element);
    scroller.current.addEventListener('scroll', sync, { signal, passive: true });
    addEventListener('pagehide', save, { signal });
    return () => {
      save();
      controller.abort();
      sizes.disconnect();
      keeper.current = undefined;
    };
  }, [sessionId, history, loaded]);
  const jumpToLatest = (): void => {
    // A transcript that is still loading then opens at its end.
    setPlace(sessionId, 'transcript', undefined);
    history.setFollowing(true);
    keeper.current?.follow();
  };
  return { scroller, list, keeper, isFollowing, jumpToLatest };
}

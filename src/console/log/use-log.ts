// A hook that runs a `LogController`, opens it at the person's last place, and moves it to each
// target that they choose.
import type { OutputPosition } from 'holdfast/browser';
import { useEffect, useEffectEvent, useRef, useState, type RefObject } from 'react';
import { flushSync } from 'react-dom';
import { useApp } from '../state/hooks.js';
import { readPlace, setPlace } from '../state/place.js';
import { LogController, type Destination } from './log-controller.js';
import type { LogWindow } from './log-window.js';
import type { Target } from './target.js';

interface SavedPlace {
  top?: OutputPosition;
  /** That of the last target that the log went to. */
  chosenAt: number;
}

function destinationFor(sessionId: string, target: Target | undefined): Destination {
  const saved: Partial<SavedPlace> = JSON.parse(readPlace(sessionId, 'log') ?? '{}');
  if (target && target.chosenAt !== saved.chosenAt) return { reveal: target.position };
  return saved.top ? { top: saved.top } : 'end';
}

interface Log {
  /** For the element that scrolls. */
  viewport: RefObject<HTMLDivElement | null>;
  controller?: LogController;
  window?: LogWindow;
  problem?: string;
}

export function useLog(sessionId: string, target: Target | undefined): Log {
  const { client } = useApp();
  const viewport = useRef<HTMLDivElement>(null);
  const [controller, setController] = useState<LogController>();
  const [window, setWindow] = useState<LogWindow>();
  const [problem, report] = useState<string>();
  const visited = useRef(0);
  const firstDestination = useEffectEvent(() => {
    visited.current = target?.chosenAt ?? 0;
    return destinationFor(sessionId, target);
  });
  useEffect(() => {
    if (!viewport.current) return;
    const lifetime = new AbortController();
    const host = {
      render: (next: LogWindow) => flushSync(() => setWindow(next)),
      report,
      save(top?: OutputPosition): void {
        const saved: SavedPlace = { top, chosenAt: visited.current };
        setPlace(sessionId, 'log', JSON.stringify(saved));
      },
    };
    const created = new LogController(client, sessionId, viewport.current, host, lifetime.signal);
    created.goTo(firstDestination());
    setController(created);
    return () => lifetime.abort();
  }, [client, sessionId]);
  useEffect(() => {
    if (!controller || !target || target.chosenAt === visited.current) return;
    visited.current = target.chosenAt;
    controller.goTo({ reveal: target.position });
  }, [controller, target]);
  return { viewport, controller, window, problem };
}

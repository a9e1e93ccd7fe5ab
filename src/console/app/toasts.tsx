// The toasts: the last error, and notices about cancelled actions. They get a strip of their own
// below the page, so that they cover no control. That would resize a terminal that the person
// controls, so while there is one they lie over its screen instead, away from the cursor.
import { X } from 'lucide-react';
import { useEffect, useLayoutEffect, useRef, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { lastError, notices } from '../state/errors.js';

/** An error is about one attempt, so it goes once there has been time to read it. */
const ERROR_SECONDS = 12;

/** No event reports every move of a terminal or its cursor, so their positions are polled. */
const PLACE_MS = 200;

function place(strip: HTMLElement): void {
  const terminal = document.querySelector('.driving .screen');
  const area = terminal?.getBoundingClientRect();
  const floats = area !== undefined && area.height > 0;
  strip.classList.toggle('floating', floats);
  if (floats) {
    const cursor = terminal?.querySelector('textarea')?.getBoundingClientRect().top ?? 0;
    const width = Math.min(area.width, 460);
    strip.style.left = `${area.right - width}px`;
    strip.style.width = `${width}px`;
    strip.style.maxHeight = `${area.height}px`;
    const isCursorLow = cursor > area.top + strip.offsetHeight;
    strip.style.top = `${isCursorLow ? area.top : area.bottom - strip.offsetHeight}px`;
  } else {
    for (const name of ['left', 'width', 'max-height', 'top']) strip.style.removeProperty(name);
  }
  reserve(floats ? 0 : strip.offsetHeight);
}

function reserve(pixels: number): void {
  document.documentElement.style.setProperty('--toast-strip', `${pixels}px`);
}

function Toast({ message, dismiss }: { message: string; dismiss(): void }): ReactNode {
  return (
    <div className="toast">
      <Problem>{message}</Problem>
      <Button look="quiet" icon={X} label="Dismiss this message" onClick={dismiss} />
    </div>
  );
}

export function Toasts(): ReactNode {
  const [failure, messages] = [useObservable(lastError), useObservable(notices)];
  const strip = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = strip.current;
    if (!element) return;
    place(element);
    const timer = setInterval(() => place(element), PLACE_MS);
    return () => {
      clearInterval(timer);
      reserve(0);
    };
  }, [failure, messages]);
  useEffect(() => {
    if (!failure) return;
    let seconds = 0;
    const timer = setInterval(() => {
      const isHeld = document.hidden || strip.current?.matches(':hover, :focus-within');
      if (!isHeld && ++seconds >= ERROR_SECONDS) lastError.set(undefined);
    }, 1000);
    return () => clearInterval(timer);
  }, [failure]);
  if (!failure && messages.length === 0) return null;
  return (
    <div ref={strip} className="toast-strip">
      {messages.map((notice) => (
        <Toast
          key={notice}
          message={notice}
          dismiss={() => notices.set(messages.filter((each) => each !== notice))}
        />
      ))}
      {failure && <Toast message={failure} dismiss={() => lastError.set(undefined)} />}
    </div>
  );
}

// Ensures that one gesture triggers one action. The second half of a double click or double tap
// presses nothing, and a held key does not repeat into whatever takes the focus next.

/** Browsers count mouse clicks, but not all of them count taps, so repeats are also timed here. */
const DOUBLE_MS = 500;
const SLOP_PX = { mouse: 4, finger: 30 };

const CONTROLS = 'button, a, summary, label, select, [type=checkbox], [type=radio]';

/** A double click selects text in these, even when they are inside a label. */
const FIELDS = 'textarea, input:not([type=checkbox], [type=radio])';

/** Controls that people press repeatedly on purpose. */
const REPEATING = '[data-repeats], [type=checkbox], label:has([type=checkbox])';

/** Navigation keys, which may repeat wherever the focus goes. */
const MOVING_KEYS = /^(?:Tab|Arrow\w+|Page\w+|Home|End)$/;

function swallow(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function isWithin({ target }: Event, selector: string): boolean {
  return target instanceof Element && target.closest(selector) !== null;
}

function guardClicks(): void {
  let last: PointerEvent | undefined;
  let repeated = false;
  let firstTarget: EventTarget | null = null;
  const isNearLast = ({ pointerType, screenX, screenY }: PointerEvent): boolean =>
    last !== undefined &&
    Math.hypot(screenX - last.screenX, screenY - last.screenY) <=
      (pointerType === 'mouse' ? SLOP_PX.mouse : SLOP_PX.finger);
  const onDown = (press: PointerEvent): void =>
    void (repeated = isNearLast(press) && press.timeStamp - (last?.timeStamp ?? 0) < DOUBLE_MS);
  const onMouse = (event: MouseEvent): void => {
    // A click made by a key or a script has a `detail` of 0.
    if (event.detail === 0 || event.button !== 0) return;
    if (!repeated && event.detail === 1) firstTarget = event.target;
    else if (event.target === firstTarget && isWithin(event, REPEATING)) return;
    else if (isWithin(event, CONTROLS) && !isWithin(event, FIELDS)) swallow(event);
  };
  addEventListener('pointerdown', onDown, true);
  addEventListener('pointerup', (event) => (last = event), true);
  addEventListener(
    'pointermove',
    (event) => {
      if (!isNearLast(event)) last = undefined;
    },
    true,
  );
  addEventListener('mousedown', onMouse, true);
  addEventListener('click', onMouse, true);
}

function mayRepeat(event: KeyboardEvent): boolean {
  const { key, ctrlKey, metaKey } = event;
  if (isWithin(event, '.xterm')) return true;
  if (key === 'Enter') return isWithin(event, 'textarea') && !ctrlKey && !metaKey;
  return key !== 'Escape';
}

function guardKeys(): void {
  let pressedOn: EventTarget | null = null;
  const onKey = (event: KeyboardEvent): void => {
    if (!event.repeat) pressedOn = event.target;
    else if (MOVING_KEYS.test(event.key) && !isWithin(event, '.xterm')) return;
    else if (event.target !== pressedOn || !mayRepeat(event)) swallow(event);
  };
  addEventListener('keydown', onKey, true);
}

/** Call this before any other listener is added to the window. */
export function guardGestures(): void {
  guardClicks();
  guardKeys();
}

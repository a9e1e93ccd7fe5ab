// Shares a thread among long pieces of work. One of them runs in each round of the event loop, so
// however many there are, a request or an echo waits for only one.

/** How long a piece of work may run in its turn. */
export const TURN_MS = 1;

const waiting: (() => void)[] = [];

function giveTurn(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(giveTurn);
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(giveTurn);
  });
}

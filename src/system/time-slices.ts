// Shares a thread among long pieces of work. In each round of the event loop they get a moment
// between them, and one that has had to queue gets a turn. So however many there are, a request or
// an echo waits for little.

const TURN_MS = 1;

const waiting: (() => void)[] = [];

/** Absent while no turn is under way. */
let turnEndsAt: number | undefined;

function endTurn(): void {
  turnEndsAt = undefined;
}

function scheduleTurn(): void {
  setImmediate(() => {
    turnEndsAt = performance.now() + TURN_MS;
    waiting.shift()?.();
    if (waiting.length > 0) scheduleTurn();
  });
  setImmediate(endTurn);
}

/** To be awaited before each small step. It gives nothing while the turn lasts. */
export function yieldIfBusy(): Promise<void> | undefined {
  if (turnEndsAt === undefined) {
    turnEndsAt = performance.now() + TURN_MS;
    setImmediate(endTurn);
  }
  if (performance.now() < turnEndsAt) return undefined;
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) scheduleTurn();
  });
}

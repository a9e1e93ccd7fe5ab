// Explores a statechart, and reports the transitions that were never taken.
import { initialTransition, transition } from 'xstate';

function nodesOf(node) {
  return [node, ...Object.values(node.states).flatMap(nodesOf)];
}

export function transitionsOf(machine) {
  return nodesOf(machine.root).flatMap((node) => [
    ...[...node.transitions.values()].flat(),
    ...(node.always ?? []),
  ]);
}

export function nameOf({ source, eventType, target }) {
  return `${source.id} on ${eventType || 'always'} to ${target?.map(({ id }) => id) ?? 'itself'}`;
}

/**
 * Sends every event in every reachable state, and calls `check` with each step and the actions along
 * its path. `identify` decides which states are equal. It sees the path too, so every order of
 * distinct steps is covered.
 */
export function walk(machine, { input, events, identify, check }) {
  const [initial, initialActions] = initialTransition(machine, input);
  const queue = [{ state: initial, actions: initialActions }];
  const visited = new Set();
  for (const { state, actions } of queue) {
    for (const event of events) {
      if (state.status !== 'active') continue;
      const [next, caused] = transition(machine, state, event);
      const path = [...actions, ...caused];
      check({ before: state, event, after: next, caused, path });
      const identity = JSON.stringify([next.value, identify(next, path)]);
      if (!visited.has(identity)) queue.push({ state: next, actions: path });
      visited.add(identity);
    }
  }
  return queue.map(({ state }) => state);
}

/** Runs `exercise`, and returns the chart's transitions that were not taken. */
export function untaken(machine, exercise) {
  const all = transitionsOf(machine);
  const left = new Set(all);
  const originals = all.map(({ actions }) => actions);
  // XState reads a transition's actions when it takes it, and when `can` finds that it would.
  for (const [index, each] of all.entries()) {
    Object.defineProperty(each, 'actions', {
      configurable: true,
      get: () => (left.delete(each), originals[index]),
    });
  }
  try {
    exercise();
  } finally {
    for (const [index, each] of all.entries())
      Object.defineProperty(each, 'actions', { value: originals[index] });
  }
  return [...left].map(nameOf);
}

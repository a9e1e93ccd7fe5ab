// The open dialog, of which there is at most one. It is held here so that it outlives the row that
// opened it.
import { useEffect, type ReactNode } from 'react';
import { Observable, useObservable } from '../state/observable.js';

type Render = (close: () => void) => ReactNode;

const modal = new Observable<Render | undefined>(undefined);

export function showModal(render: Render): void {
  modal.set(render);
}

export function Modal(): ReactNode {
  // A dialog must not survive a logout.
  useEffect(() => () => modal.set(undefined), []);
  return useObservable(modal)?.(() => modal.set(undefined));
}

// The one dialog that is open. It is held here, so that it outlasts the row that opened it.
import { useEffect, type ReactNode } from 'react';
import { Observable, useObservable } from '../state/observable.js';

type Draw = (close: () => void) => ReactNode;

const modal = new Observable<Draw | undefined>(undefined);

export function showModal(draw: Draw): void {
  modal.set(draw);
}

export function Modal(): ReactNode {
  // It belongs to one login.
  useEffect(() => () => modal.set(undefined), []);
  return useObservable(modal)?.(() => modal.set(undefined));
}

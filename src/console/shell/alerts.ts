// Tells of what needs a person while they look elsewhere: in the tab's title, and by notifications.
import { useEffect, useRef } from 'react';
import { useCell } from '../state/cell.js';
import { complain } from '../state/errors.js';
import { headlineOf, nameOf, type Need } from '../state/needs.js';
import { go, HOME } from '../state/route.js';
import { notifying } from '../state/stored.js';
import { useVisit } from '../state/visit.js';

export async function toggleNotifications(): Promise<void> {
  if (notifying.get()) return notifying.set('');
  const permission = 'Notification' in window && (await Notification.requestPermission());
  if (permission === 'granted') notifying.set('on');
  else
    complain(
      'The browser refuses notifications. Allow them in its settings for this site, which must be on https or localhost.',
    );
}

function notify([first, ...more]: Need[]): void {
  if (!first || !notifying.get() || document.hasFocus()) return;
  const body = more.length > 0 ? `And ${more.length} more.` : undefined;
  try {
    // The tag keeps several tabs from each telling of it.
    new Notification(headlineOf(first), { body, tag: first.key }).onclick = () => {
      focus();
      go(HOME);
    };
  } catch {
    // A phone's browser shows only those of a service worker.
  }
}

export function useAlerts(needs: Need[], sessionId: string | undefined): void {
  const { loaded, sessions } = useCell(useVisit().overview.listing);
  const title = [sessions.get(sessionId ?? '')?.title, 'Holdfast'].filter(Boolean).join(' · ');
  const known = useRef<Set<string>>(undefined);
  useEffect(() => {
    document.title = needs.length > 0 ? `(${needs.length}) ${title}` : title;
    return () => void (document.title = 'Holdfast');
  }, [needs.length, title]);
  useEffect(() => {
    if (!loaded) return;
    notify(needs.filter((need) => known.current?.has(nameOf(need)) === false));
    known.current = new Set(needs.map(nameOf));
  }, [needs, loaded]);
}

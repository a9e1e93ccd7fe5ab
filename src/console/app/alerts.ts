// Alerts a person who is looking elsewhere, through the tab's title and desktop notifications.
import { useEffect, useRef } from 'react';
import { useObservable } from '../state/observable.js';
import { showError } from '../state/errors.js';
import { headlineOf, nameOf, type Need } from '../state/needs.js';
import { goToNeed } from '../navigation/next-need.js';
import { notifying, onLogout } from '../state/storage.js';
import { useApp } from '../state/hooks.js';

const NOTIFICATIONS_KEPT = 100;

/** Notifications name sessions, so a logout closes them. */
const shown: Notification[] = [];
onLogout(() => shown.splice(0).forEach((each) => each.close()));

export async function toggleNotifications(): Promise<void> {
  if (notifying.get()) return notifying.set('');
  const permission = 'Notification' in window && (await Notification.requestPermission());
  if (permission === 'granted') notifying.set('on');
  else
    showError(
      'The browser refuses notifications. Allow them in its settings for this site, which must be on https or localhost.',
    );
}

function notify([first, ...more]: Need[]): void {
  if (!first || !notifying.get() || document.hasFocus()) return;
  const body = more.length > 0 ? `And ${more.length} more.` : undefined;
  try {
    // The tag keeps several tabs from each showing the same notification.
    const notification = new Notification(headlineOf(first), { body, tag: first.itemId });
    if (shown.push(notification) > NOTIFICATIONS_KEPT) shown.shift()?.close();
    notification.onclick = () => {
      focus();
      goToNeed(first);
      notification.close();
    };
  } catch {
    // Mobile browsers allow notifications only from a service worker. The title still shows the
    // count.
  }
}

export function useAlerts(needs: Need[], sessionId: string | undefined): void {
  const { overview } = useApp();
  const { sessions } = useObservable(overview.listing);
  const loaded = useObservable(overview.inbox) !== undefined;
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

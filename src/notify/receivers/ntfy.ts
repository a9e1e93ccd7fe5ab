// Publishes a message to an ntfy topic. It uses ntfy's JSON form, so no text goes in a header.
import type { NtfyReceiver } from '../../config/notify-entry.js';
import { awaitsAnswer } from '../../protocol/inbox-kinds.js';
import { bodyOf, type Message } from '../message.js';
import type { AttemptOptions, Failure } from './failure.js';
import { postJson } from './http-post.js';

const PRIORITY = { default: 3, high: 4 };

export function sendNtfy(
  { ntfy, token }: NtfyReceiver,
  message: Message,
  options: AttemptOptions,
): Promise<Failure | undefined> {
  const { id, kind, title, link, buttons } = message.data;
  const url = new URL(ntfy);
  const [, root = '/', topic] = /^(.*\/)([^/]+)\/?$/.exec(url.pathname) ?? [];
  url.pathname = root;
  const published = {
    topic,
    // Apps replace a notification that has the same sequence id, so a repeat shows once.
    sequence_id: id,
    // The server would decode "=?...?=" in a title as a MIME word. A zero-width space prevents it.
    title: title.replaceAll('=?', '=\u200b?'),
    message: bodyOf(message),
    priority: kind !== 'test' && awaitsAnswer({ kind }) ? PRIORITY.high : PRIORITY.default,
    click: link,
    actions: buttons?.map(({ label, url, body }) => ({
      ...{ action: 'http', method: 'POST', clear: true },
      ...{ label, url, body },
    })),
  };
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  return postJson(url, { ...headers }, JSON.stringify(published), options);
}

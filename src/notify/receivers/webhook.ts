// Delivers a message as a Standard Webhook.
import { createHmac } from 'node:crypto';
import type { WebhookReceiver } from '../../config/notify-entry.js';
import type { Message } from '../message.js';
import type { AttemptOptions, Failure } from './failure.js';
import { postJson } from './http-post.js';

/** A retry has the same id, but a new timestamp and signature, since receivers reject old ones. */
export function sendWebhook(
  { webhook, secret }: WebhookReceiver,
  message: Message,
  options: AttemptOptions,
): Promise<Failure | undefined> {
  const { id } = message.data;
  const [timestamp, body] = [String(Math.floor(Date.now() / 1000)), JSON.stringify(message)];
  const key = Buffer.from(secret.slice('whsec_'.length), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
  return postJson(new URL(webhook), headers, body, options);
}

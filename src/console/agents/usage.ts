// Formats token usage and cost.
import type { Usage } from 'holdfast/browser';
import { pluralize } from '../components/format.js';

function costOf({ cost }: Usage): string | undefined {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 4 };
  return cost && `${cost.amount.toLocaleString('en', digits)} ${cost.currency}`;
}

export function briefUsage(usage: Usage): string {
  const tokens = usage.totalTokens !== undefined && pluralize(usage.totalTokens, 'token');
  return [tokens, costOf(usage)].filter(Boolean).join(' · ');
}

export function fullUsage(usage: Usage): string {
  const parts = Object.entries({
    in: usage.inputTokens,
    out: usage.outputTokens,
    'of thought': usage.thoughtTokens,
    'read from the cache': usage.cachedReadTokens,
    'written to the cache': usage.cachedWriteTokens,
  }).flatMap(([name, count]) => (count ? `${count.toLocaleString('en')} ${name}` : []));
  return [briefUsage(usage), parts.join(', ')].filter(Boolean).join(' · ');
}

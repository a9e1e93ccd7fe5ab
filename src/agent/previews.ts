// Parts of long texts, cut between characters.
import type { Preview } from '../protocol/agent.js';

export function headOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
}

export function tailOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^[\udc00-\udfff]/, '');
}

export function previewOf(text: string, length: number): Preview {
  return {
    text: headOf(text, length),
    truncated: text.length > length,
    byteLength: Buffer.byteLength(text),
  };
}

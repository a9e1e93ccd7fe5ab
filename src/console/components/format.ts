// Formats numbers and untrusted text for display.
import type { SessionFacts } from 'holdfast/browser';

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} d`;
}

export function formatAge(at: number, now: number): string {
  return now - at < 60_000 ? 'just now' : `${formatDuration(now - at)} ago`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

export function pluralize(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Escapes the characters that could hide or reorder text that a person is approving. */
export function escapeInvisible(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu,
    (each) => `\\u{${each.codePointAt(0)?.toString(16)}}`,
  );
}

/** Removes colours and other CSI sequences from a program's output. */
export function stripAnsi(text: string): string {
  // eslint-disable-next-line no-control-regex -- they are escape sequences
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n)/g, '');
}

/** A session's branch, or the last part of its directory. */
export function shortLocation({ worktree, cwd }: SessionFacts): string {
  return worktree?.branch ?? cwd.replace(/^.+\/(?=.)/, '…/');
}

// The search match or command that a person has chosen, which the log and the replay open at.
import type { OutputPosition, SearchMatch } from 'holdfast/browser';

export type Match = SearchMatch & Required<Pick<SearchMatch, 'position' | 'span' | 'stream'>>;

export type Subject =
  /** `index` counts from the search's first match. */
  | { kind: 'match'; position: OutputPosition; match: Omit<Match, 'position'>; index: number }
  /** The command's output ends at the stdout cursor `end`, unless it was still running. */
  | { kind: 'command'; position: OutputPosition; commandId: string; command: string; end?: number };

/** Choosing the same subject again goes there again, so each choice has its own time. */
export type Target = Subject & { chosenAt: number };

export type OpenAt = (subject: Subject, view: 'log' | 'replay') => void;

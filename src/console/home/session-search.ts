// Finds and ranks the sessions that match a search, and says where in their text they match.
import type { SessionFacts } from 'holdfast/browser';

export type Range = [start: number, end: number];

interface Field {
  name: string;
  text: string;
  weight: number;
}

export interface FieldMatch {
  /** The field's name for a person, such as "Directory". */
  name: string;
  text: string;
  /** In order, and not overlapping. */
  ranges: Range[];
}

/** One word of a search. */
interface Term {
  word: string;
  pattern: RegExp;
  isIdPrefix: boolean;
}

/** The weights are far enough apart that the field counts for more than the fit within it. */
const WEIGHTS = { title: 40, name: 30, program: 20, context: 10 };

/** A shorter term would match inside most paths, so in a context field it must start a word. */
const MIN_INFIX_LENGTH = 3;

/** Text that is unlikely to be anything but the start of an id. "db" and "2" are not. */
const ID_PREFIX = /^(?:(?:term|agent)_[0-9a-f]{2,32}|[0-9a-f]{6,32})$/;

const fieldCache = new WeakMap<SessionFacts, Field[]>();

function fieldsOf(facts: SessionFacts): Field[] {
  const cached = fieldCache.get(facts);
  if (cached) return cached;
  const fields: Field[] = [];
  const add = (name: string, text: string | undefined, weight = WEIGHTS.context): void => {
    if (text) fields.push({ name, text, weight });
  };
  add('Title', facts.title, WEIGHTS.title);
  add('Name', facts.name, WEIGHTS.name);
  if (facts.kind === 'agent') add('Agent', facts.agentId, WEIGHTS.program);
  else add('Command', facts.command, WEIGHTS.program);
  for (const [key, value] of Object.entries(facts.labels)) add('Label', `${key}=${value}`);
  add('Branch', facts.worktree?.branch);
  add('Directory', facts.cwd);
  add('Node', facts.node);
  fieldCache.set(facts, fields);
  return fields;
}

export function isIdPrefix(text: string): boolean {
  return ID_PREFIX.test(text);
}

function wordsOf(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}

/** A pattern, unlike lower-casing, leaves the offsets in the text as they are. */
function patternOf(words: string[], flags: string): RegExp {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return new RegExp(escaped.join('\\s+'), flags);
}

function termsOf(text: string): Term[] {
  return [...new Set(wordsOf(text))].map((each) => {
    const word = each.toLowerCase();
    return { word, pattern: patternOf([each], 'giu'), isIdPrefix: isIdPrefix(word) };
  });
}

function isBoundary(text: string, at: number): boolean {
  return !/[a-z0-9]/i.test(text.charAt(at));
}

/** Scores 3 for whole words, 2 for the start of a word, and 1 for anything else. */
function fitOf(text: string, [start, end]: Range): number {
  if (!isBoundary(text, start - 1)) return 1;
  return isBoundary(text, end) ? 3 : 2;
}

interface Hit {
  field: Field;
  range: Range;
  score: number;
}

function bestHitIn(field: Field, { word, pattern }: Term): Hit | undefined {
  const { text, weight } = field;
  let best: Hit | undefined;
  let bestFit = weight === WEIGHTS.context && word.length < MIN_INFIX_LENGTH ? 1 : 0;
  pattern.lastIndex = 0;
  for (let found; bestFit < 3 && (found = pattern.exec(text));) {
    const range: Range = [found.index, pattern.lastIndex];
    const fit = fitOf(text, range);
    if (fit <= bestFit) continue;
    bestFit = fit;
    best = { field, range, score: weight + fit };
  }
  return best;
}

function hitInId({ sessionId: text }: SessionFacts, { word }: Term): Hit | undefined {
  const start = word.includes('_') ? 0 : text.indexOf('_') + 1;
  if (!text.startsWith(word, start)) return undefined;
  const field = { name: 'Id', text, weight: 2 * WEIGHTS.title };
  return { field, range: [start, start + word.length], score: field.weight };
}

/** Returns each term's hit in the weightiest field that has it, or nothing if a term has none. */
function hitsOf(facts: SessionFacts, terms: Term[]): Hit[] | undefined {
  const hits: Hit[] = [];
  for (const term of terms) {
    let hit = term.isIdPrefix ? hitInId(facts, term) : undefined;
    for (const field of fieldsOf(facts)) hit ??= bestHitIn(field, term);
    if (!hit) return undefined;
    hits.push(hit);
  }
  return hits;
}

/** Favours a title that holds the words as they were typed, and most of all one that is just them. */
function phraseScoreOf(title: string, phrase: RegExp): number {
  const found = phrase.exec(title);
  if (!found) return 0;
  if (found[0] === title) return 10;
  return 2 * fitOf(title, [found.index, found.index + found[0].length]) + Number(found.index === 0);
}

/** Returns the sessions that hold every word, best first. Equally good ones keep their order. */
export function searchSessions(sessions: readonly SessionFacts[], text: string): SessionFacts[] {
  const terms = termsOf(text);
  if (terms.length === 0) return [...sessions];
  const phrase = patternOf(wordsOf(text), 'iu');
  const found: { facts: SessionFacts; score: number }[] = [];
  for (const facts of sessions) {
    const score = hitsOf(facts, terms)?.reduce((sum, hit) => sum + hit.score, 0);
    if (score) found.push({ facts, score: score + phraseScoreOf(facts.title, phrase) });
  }
  return found.sort((a, b) => b.score - a.score).map(({ facts }) => facts);
}

/** Returns the fields that make a session match a search. */
export function matchSession(facts: SessionFacts, text: string): FieldMatch[] {
  const matches = new Map<Field, FieldMatch>();
  const hits = hitsOf(facts, termsOf(text)) ?? [];
  for (const { field, range } of hits.sort((a, b) => a.range[0] - b.range[0])) {
    const match = matches.get(field) ?? { name: field.name, text: field.text, ranges: [] };
    matches.set(field, match);
    const last = match.ranges.at(-1);
    if (last && range[0] <= last[1]) last[1] = Math.max(last[1], range[1]);
    else match.ranges.push(range);
  }
  return [...matches.values()];
}

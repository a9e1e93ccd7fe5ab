// The Search tab: searches all of a terminal's stored output, not only what the page holds.
import { History, Search as SearchIcon, SearchX } from 'lucide-react';
import { useEffect, useId, useLayoutEffect, useRef, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import { Empty, Loading, Problem } from '../components/states.js';
import type { Match, OpenAt, Target } from '../log/target.js';
import { matchAt } from '../log/use-match-steps.js';
import type { Search, SearchTerms } from '../log/use-search.js';
import { useStoredPlace } from '../log/use-stored-place.js';
import { readPlace, setPlace } from '../state/place.js';

const NO_TERMS: SearchTerms = { pattern: '', regex: false, ignoreCase: false };

/** A longer line is shown from `LEAD_LENGTH` characters before its match. */
const SHOWN_LENGTH = 160;
const LEAD_LENGTH = 30;

interface Props {
  sessionId: string;
  search: Search;
  target?: Target;
  openAt: OpenAt;
}

function SearchForm({ sessionId, search }: Pick<Props, 'sessionId' | 'search'>): ReactNode {
  const problemId = useId();
  const [terms = NO_TERMS, setTerms] = useStoredPlace<SearchTerms>(sessionId, 'search terms');
  const problem = JSON.stringify(terms) === JSON.stringify(search.terms) && search.error;
  const option = (name: 'regex' | 'ignoreCase', label: string): ReactNode => (
    <label className="check">
      <input
        type="checkbox"
        checked={terms[name]}
        onChange={({ target }) => {
          const changed = { ...terms, [name]: target.checked };
          setTerms(changed);
          if (search.terms && terms.pattern) search.start(changed);
        }}
      />
      {label}
    </label>
  );
  return (
    <form
      className="search-form"
      role="search"
      aria-label="Output"
      onSubmit={(event) => {
        event.preventDefault();
        if (terms.pattern) search.start(terms);
      }}
    >
      <label className="search">
        <SearchIcon size={15} aria-hidden />
        <input
          type="search"
          aria-label="Search the output"
          aria-invalid={problem ? true : undefined}
          aria-describedby={problem ? problemId : undefined}
          placeholder="Search the output"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
          value={terms.pattern}
          onChange={({ target }) => {
            setTerms({ ...terms, pattern: target.value });
            if (!target.value) search.start();
          }}
        />
      </label>
      {problem && <Problem id={problemId}>{problem}</Problem>}
      <div className="line">
        {option('ignoreCase', 'Ignore case')}
        {option('regex', 'Regex')}
        <span className="hint" role="status">
          {summaryOf(search)}
        </span>
      </div>
      <button type="submit" hidden />
    </form>
  );
}

function summaryOf({ matches, skipped, next }: Search): string {
  if (matches.length === 0) return '';
  if (skipped === 0 && !next) return pluralize(matches.length, 'line');
  const [first, last] = [skipped + 1, skipped + matches.length].map((each) =>
    each.toLocaleString('en'),
  );
  return `Matches ${first}–${last}`;
}

function MatchText({ match }: { match: Match }): ReactNode {
  const { line, span, stream, before = [], after = [] } = match;
  const from = line.length > SHOWN_LENGTH ? Math.max(0, span.start - LEAD_LENGTH) : 0;
  return (
    <>
      <span>{before.join('\n')}</span>
      <mark className={stream}>
        {from > 0 && '…'}
        {line.slice(from, span.start).replace(/^[\udc00-\udfff]/, '')}
        <b>{line.slice(span.start, span.end)}</b>
        {line.slice(span.end)}
      </mark>
      <span>{after.join('\n')}</span>
    </>
  );
}

/** Keeps its scroll position in the person's place, and the chosen match in view. */
function Matches({ sessionId, search, target, openAt }: Props): ReactNode {
  const { matches, skipped, searching, key, earlier, later } = search;
  const list = useRef<HTMLDivElement>(null);
  const chosen = target?.kind === 'match' ? target.index - skipped : undefined;
  const shownChoice = useRef(chosen);
  useLayoutEffect(() => {
    const element = list.current;
    if (!element) return;
    const restore = (): void => {
      const [savedKey, top] = JSON.parse(readPlace(sessionId, 'search scroll') ?? '[]');
      if (savedKey === key) element.scrollTop = top;
    };
    restore();
    // In a narrow pane, closing the panel discards its scroll position.
    const resizes = new ResizeObserver(restore);
    resizes.observe(element);
    return () => resizes.disconnect();
  }, [sessionId, key, searching]);
  useEffect(() => {
    if (chosen === shownChoice.current) return;
    shownChoice.current = chosen;
    list.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' });
  }, [chosen]);
  const open = (index: number, view: 'log' | 'replay'): void => {
    const subject = matchAt(search, index);
    if (subject) openAt(subject, view);
  };
  return (
    <div
      ref={list}
      className="matches"
      onScroll={({ currentTarget: { scrollTop, clientHeight } }) => {
        if (clientHeight > 0)
          setPlace(sessionId, 'search scroll', JSON.stringify([key, scrollTop]));
      }}
    >
      {earlier && <Button onClick={earlier}>Earlier matches</Button>}
      <ul className="entries">
        {matches.map((match, index) => (
          <li key={index} className="openable">
            <button
              type="button"
              className="entry match"
              aria-current={index === chosen}
              onClick={() => open(index, 'log')}
            >
              <MatchText match={match} />
            </button>
            <Button
              look="quiet"
              icon={History}
              label="Replay from here"
              onClick={() => open(index, 'replay')}
            />
          </li>
        ))}
      </ul>
      {searching && <Loading what="the matches" />}
      {later && <Button onClick={later}>Later matches</Button>}
      {!searching && matches.length === 0 && (
        <Empty icon={SearchX} title={skipped > 0 ? 'No more matches' : 'No matching lines'}>
          {search.terms?.ignoreCase || skipped > 0
            ? 'All of the output that is kept was searched.'
            : 'Case matters, unless you choose to ignore it.'}
        </Empty>
      )}
    </div>
  );
}

export function OutputSearch(props: Props): ReactNode {
  const { sessionId, search } = props;
  return (
    <div className="output-search">
      <SearchForm {...{ sessionId, search }} />
      {!search.terms && (
        <Empty icon={SearchIcon} title="Search everything that it printed">
          Type some text and press Enter. Choose a match to see it in the log.
        </Empty>
      )}
      {search.terms && !search.error && <Matches key={search.key} {...props} />}
    </div>
  );
}

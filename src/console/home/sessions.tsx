// The "Sessions" section: the search box and filters, above the list.
import { Bot, SearchX, SquareTerminal } from 'lucide-react';
import { useDeferredValue, useEffect, useMemo, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { usePlace } from '../state/place.js';
import { useApp } from '../state/hooks.js';
import { Filters, updateFilter, useFilter } from './filters.js';
import { SelectableList } from './selectable-list.js';
import { SessionList } from './session-list.js';
import { isIdPrefix } from './session-search.js';
import {
  applyFilter,
  flatRowsOf,
  isFiltering,
  NO_FILTER,
  treeRowsOf,
  type Filter,
} from './session-tree.js';
import { startAgent, startTerminal } from './start-dialogs.js';

const SEARCH_DEBOUNCE_MS = 300;

/** The parents that were folded longest ago unfold first. */
const FOLDS_KEPT = 200;

/** Loads what the filter asks for and the page does not hold: archived sessions, and old ones. */
function useOlderSessions({ text, state }: Filter, truncated: boolean): void {
  const { overview } = useApp();
  const [archived, query] = [state === 'Archived', truncated ? text.trim() : ''];
  useEffect(() => {
    const serverFilter = {
      ...(isIdPrefix(query) ? { idPrefixes: [query] } : { titleQuery: query || undefined }),
      archiveState: archived ? 'archived' : 'unarchived',
    } as const;
    const timer = setTimeout(
      () => overview.seek(archived || query ? serverFilter : undefined),
      query ? SEARCH_DEBOUNCE_MS : 0,
    );
    return () => clearTimeout(timer);
  }, [overview, archived, query]);
}

function useFolds(): [folded: ReadonlySet<string>, fold: (sessionId: string) => void] {
  const [stored, store] = usePlace('home', 'folded');
  const folded = useMemo(() => new Set(stored?.split(' ')), [stored]);
  const fold = (sessionId: string): void => {
    const next = new Set(folded);
    if (!next.delete(sessionId)) next.add(sessionId);
    store([...next].slice(-FOLDS_KEPT).join(' ') || undefined);
  };
  return [folded, fold];
}

function NoRows({ filter }: { filter: Filter }): ReactNode {
  const { can } = useApp();
  if (isFiltering(filter))
    return (
      <Empty
        icon={SearchX}
        title="No matching sessions"
        action={<Button onClick={() => updateFilter(NO_FILTER)}>Clear the filters</Button>}
      >
        Try other words, or another state.
      </Empty>
    );
  return (
    <Empty icon={SquareTerminal} title="No sessions yet">
      {can.operate ? (
        <>
          Start a terminal or an agent above, or run <code>holdfast run -- make</code> in a shell.
        </>
      ) : (
        'They will show here as soon as they start.'
      )}
    </Empty>
  );
}

export function Sessions({ scroller }: { scroller: HTMLElement }): ReactNode {
  const { overview, can } = useApp();
  const { sessions, loaded, truncated, error } = useObservable(overview.listing);
  const filter = useFilter();
  const applied = useDeferredValue(filter);
  const search = applied.text.trim();
  const [folded, fold] = useFolds();
  const newestFirst = useMemo(
    () => [...sessions.values()].sort((a, b) => b.createdAt - a.createdAt),
    [sessions],
  );
  const matching = useMemo(() => applyFilter(newestFirst, applied), [newestFirst, applied]);
  const rows = useMemo(
    () => (search ? flatRowsOf(matching) : treeRowsOf(newestFirst, matching, folded)),
    [search, newestFirst, matching, folded],
  );
  useOlderSessions(filter, truncated);
  return (
    <section aria-labelledby="sessions" className={isFiltering(filter) ? 'filtering' : undefined}>
      <div className="section-head">
        <h2 id="sessions">Sessions</h2>
        {rows.length > 0 && <span className="count">{matching.length.toLocaleString('en')}</span>}
        <span className="spacer" />
        {can.operate && (
          <Button icon={SquareTerminal} onClick={startTerminal}>
            New terminal
          </Button>
        )}
        {can.operate && (
          <Button icon={Bot} look="primary" onClick={startAgent}>
            New agent
          </Button>
        )}
      </div>
      <Filters filter={filter} />
      {error && <Problem retry={overview.relist}>{error}</Problem>}
      <SelectableList matching={matching}>
        {(selecting) =>
          rows.length > 0 ? (
            <SessionList {...{ rows, search, selecting, scroller, folded, fold }} />
          ) : loaded ? (
            <NoRows filter={applied} />
          ) : (
            <Loading what="the sessions" />
          )
        }
      </SelectableList>
      {truncated && (
        <p className="hint">
          Only the newest are listed. A search finds older ones by their title.
        </p>
      )}
    </section>
  );
}

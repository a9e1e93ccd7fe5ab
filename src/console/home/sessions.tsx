// The "Sessions" section: the search box and filters, above the list.
import { Bot, Search, SearchX, SquareTerminal } from 'lucide-react';
import { useDeferredValue, useEffect, useMemo, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { Observable, useObservable } from '../state/observable.js';
import { onLogout } from '../state/storage.js';
import { useApp } from '../state/hooks.js';
import { SessionList } from './session-list.js';
import { NO_FILTER, rowsOf, STATES, type Filter } from './session-tree.js';
import { startAgent, startTerminal } from './start-dialogs.js';

const SEARCH_DEBOUNCE_MS = 300;

/** Kept outside React, so that the filter is restored on returning from a session. */
const currentFilter = new Observable(NO_FILTER);
onLogout(() => currentFilter.set(NO_FILTER));

function Filters({ filter }: { filter: Filter }): ReactNode {
  const nodes = useObservable(useApp().overview.nodes) ?? [];
  const update = (part: Partial<Filter>): void => currentFilter.set({ ...filter, ...part });
  // `Object.keys` widens the keys to `string`.
  const states = Object.keys(STATES) as Filter['state'][];
  return (
    <div className="filters">
      <label className="search">
        <Search size={15} aria-hidden />
        <input
          type="search"
          aria-label="Search the sessions"
          placeholder="Title, command, directory or label"
          maxLength={200}
          value={filter.text}
          onChange={({ target }) => update({ text: target.value })}
          onKeyDown={(event) => {
            if (event.key !== 'ArrowDown') return;
            event.preventDefault();
            document.querySelector<HTMLElement>('.session-row a')?.focus();
          }}
        />
      </label>
      <div className="segments" role="group" aria-label="State">
        {states.map((state) => (
          <button
            key={state}
            type="button"
            aria-pressed={state === filter.state}
            onClick={() => update({ state })}
          >
            {state}
          </button>
        ))}
      </div>
      <select
        aria-label="Kind"
        value={filter.kind}
        onChange={({ target }) => update({ kind: target.value })}
      >
        <option value="">Any kind</option>
        <option value="agent">Agents</option>
        <option value="terminal">Terminals</option>
      </select>
      {nodes.length > 1 && (
        <select
          aria-label="Node"
          value={filter.node}
          onChange={({ target }) => update({ node: target.value })}
        >
          <option value="">Any node</option>
          {nodes.map(({ node }) => (
            <option key={node}>{node}</option>
          ))}
        </select>
      )}
    </div>
  );
}

export function Sessions({ scroller }: { scroller: HTMLElement }): ReactNode {
  const { overview, can } = useApp();
  const [{ sessions, loaded, truncated, error }, filter] = [
    useObservable(overview.listing),
    useObservable(currentFilter),
  ];
  const applied = useDeferredValue(filter);
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => rowsOf(sessions, applied, folded), [sessions, applied, folded]);
  const [archived, titleQuery] = [
    filter.state === 'Archived',
    (truncated && filter.text.trim()) || undefined,
  ];
  useEffect(() => {
    const serverFilter = {
      titleQuery,
      archiveState: archived ? 'archived' : 'unarchived',
    } as const;
    const timer = setTimeout(
      () => overview.seek(archived || titleQuery ? serverFilter : undefined),
      titleQuery ? SEARCH_DEBOUNCE_MS : 0,
    );
    return () => clearTimeout(timer);
  }, [overview, archived, titleQuery]);
  const fold = (sessionId: string): void => {
    const next = new Set(folded);
    setFolded(next.delete(sessionId) ? next : next.add(sessionId));
  };
  const unfiltered = JSON.stringify(filter) === JSON.stringify(NO_FILTER);
  return (
    <section aria-labelledby="sessions">
      <div className="section-head">
        <h2 id="sessions">Sessions</h2>
        {rows.length > 0 && <span className="count">{rows.length.toLocaleString('en')}</span>}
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
      <div className="card list">
        {rows.length > 0 ? (
          <SessionList {...{ rows, scroller, folded, fold }} />
        ) : !loaded ? (
          <Loading what="the sessions" />
        ) : unfiltered ? (
          <Empty icon={SquareTerminal} title="No sessions yet">
            {can.operate ? (
              <>
                Start a terminal or an agent above, or run <code>holdfast run -- make</code> in a
                shell.
              </>
            ) : (
              'They will show here as soon as they start.'
            )}
          </Empty>
        ) : (
          <Empty
            icon={SearchX}
            title="No matching sessions"
            action={<Button onClick={() => currentFilter.set(NO_FILTER)}>Clear the filters</Button>}
          >
            Try other words, or another state.
          </Empty>
        )}
      </div>
      {truncated && (
        <p className="hint">
          Only the newest are listed. A search finds older ones by their title.
        </p>
      )}
    </section>
  );
}

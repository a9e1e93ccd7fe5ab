// The section "Sessions": its search and filters, above the list.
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

const SEEK_AFTER_MS = 300;

/** It is still there on coming back from a session. */
const chosen = new Observable(NO_FILTER);
onLogout(() => chosen.set(NO_FILTER));

function Filters({ filter }: { filter: Filter }): ReactNode {
  const nodes = useObservable(useApp().overview.nodes) ?? [];
  const change = (part: Partial<Filter>): void => chosen.set({ ...filter, ...part });
  // `Object.keys` forgets the names.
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
          onChange={({ target }) => change({ text: target.value })}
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
            onClick={() => change({ state })}
          >
            {state}
          </button>
        ))}
      </div>
      <select
        aria-label="Kind"
        value={filter.kind}
        onChange={({ target }) => change({ kind: target.value })}
      >
        <option value="">Any kind</option>
        <option value="agent">Agents</option>
        <option value="terminal">Terminals</option>
      </select>
      {nodes.length > 1 && (
        <select
          aria-label="Node"
          value={filter.node}
          onChange={({ target }) => change({ node: target.value })}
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
  const { overview, may } = useApp();
  const [{ sessions, loaded, cut, error }, filter] = [
    useObservable(overview.listing),
    useObservable(chosen),
  ];
  const applied = useDeferredValue(filter);
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => rowsOf(sessions, applied, folded), [sessions, applied, folded]);
  const [archived, titleQuery] = [
    filter.state === 'Archived',
    (cut && filter.text.trim()) || undefined,
  ];
  useEffect(() => {
    const sought = { titleQuery, archiveState: archived ? 'archived' : 'unarchived' } as const;
    const timer = setTimeout(
      () => overview.seek(archived || titleQuery ? sought : undefined),
      titleQuery ? SEEK_AFTER_MS : 0,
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
        {may.operate && (
          <Button icon={SquareTerminal} onClick={startTerminal}>
            New terminal
          </Button>
        )}
        {may.operate && (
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
            {may.operate ? (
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
            title="No session fits"
            action={<Button onClick={() => chosen.set(NO_FILTER)}>Clear the filters</Button>}
          >
            Try other words, or another state.
          </Empty>
        )}
      </div>
      {cut && (
        <p className="hint">
          Only the newest are listed. A search finds older ones by their title.
        </p>
      )}
    </section>
  );
}

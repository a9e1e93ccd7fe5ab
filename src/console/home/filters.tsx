// The search box and filters of the session list. They are remembered as the home page's place.
import { Search } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { useApp } from '../state/hooks.js';
import { useObservable } from '../state/observable.js';
import { setPlace, usePlace } from '../state/place.js';
import { NO_FILTER, STATES, type Filter } from './session-tree.js';

// `Object.keys` widens the keys to `string`.
const STATE_NAMES = Object.keys(STATES) as Filter['state'][];

export function useFilter(): Filter {
  const [text = ''] = usePlace('home', 'text');
  const [state] = usePlace('home', 'state');
  const [kind = ''] = usePlace('home', 'kind');
  const [node = ''] = usePlace('home', 'node');
  return useMemo(
    () => ({
      text,
      kind,
      node,
      state: STATE_NAMES.find((each) => each === state) ?? NO_FILTER.state,
    }),
    [text, state, kind, node],
  );
}

export function updateFilter(part: Partial<Filter>): void {
  for (const [name, value] of Object.entries(part)) setPlace('home', name, value || undefined);
}

export function Filters({ filter }: { filter: Filter }): ReactNode {
  const listed = useObservable(useApp().overview.nodes)?.map(({ node }) => node) ?? [];
  // A remembered node may have left the cluster, and must still be possible to deselect.
  const nodes = [...new Set([...listed, filter.node])].filter(Boolean);
  return (
    <div className="filters">
      <label className="search">
        <Search size={15} aria-hidden />
        <input
          type="search"
          aria-label="Search the sessions"
          placeholder="Title, command, directory or label"
          autoCapitalize="off"
          spellCheck={false}
          maxLength={200}
          value={filter.text}
          onChange={({ target }) => updateFilter({ text: target.value })}
          onKeyDown={(event) => {
            if (event.key !== 'ArrowDown') return;
            event.preventDefault();
            event.currentTarget
              .closest('section')
              ?.querySelector<HTMLElement>('.session-row a')
              ?.focus();
          }}
        />
      </label>
      <div className="segments" role="group" aria-label="State">
        {STATE_NAMES.map((state) => (
          <button
            key={state}
            type="button"
            aria-pressed={state === filter.state}
            onClick={() => updateFilter({ state })}
          >
            {state}
          </button>
        ))}
      </div>
      <select
        aria-label="Kind"
        value={filter.kind}
        onChange={({ target }) => updateFilter({ kind: target.value })}
      >
        <option value="">Any kind</option>
        <option value="agent">Agents</option>
        <option value="terminal">Terminals</option>
      </select>
      {(nodes.length > 1 || filter.node) && (
        <select
          aria-label="Node"
          value={filter.node}
          onChange={({ target }) => updateFilter({ node: target.value })}
        >
          <option value="">Any node</option>
          {nodes.map((node) => (
            <option key={node}>{node}</option>
          ))}
        </select>
      )}
    </div>
  );
}

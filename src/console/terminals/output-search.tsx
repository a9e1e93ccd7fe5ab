// The Search tab: searches all of a terminal's stored output, not only what the page holds.
import type { Params } from 'holdfast/browser';
import { Search, SearchX } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import { QueryView, Empty } from '../components/states.js';
import { useQuery } from '../state/hooks.js';

export function OutputSearch({ sessionId }: { sessionId: string }): ReactNode {
  const [search, setSearch] = useState<Params<'terminal.search'>>();
  const query = useQuery('terminal.search', search, search);
  return (
    <>
      <form
        className="panel line"
        role="search"
        onSubmit={(event) => {
          event.preventDefault();
          const fields = new FormData(event.currentTarget);
          setSearch({
            sessionId,
            pattern: String(fields.get('pattern')),
            regex: fields.has('regex'),
            context: 1,
          });
        }}
      >
        <label className="search">
          <Search size={15} aria-hidden />
          <input
            type="search"
            name="pattern"
            aria-label="Search the output"
            placeholder="Search the output"
            autoCapitalize="off"
            required
          />
        </label>
        <label className="check">
          <input type="checkbox" name="regex" /> Regex
        </label>
        <button type="submit" hidden />
      </form>
      {!search && (
        <Empty icon={Search} title="Search everything that it printed">
          Type some text and press Enter. Case matters.
        </Empty>
      )}
      {search && (
        <QueryView to={query} what="the matches">
          {({ matches, nextFrom }) => (
            <>
              {matches.length === 0 && nextFrom === undefined ? (
                <Empty icon={SearchX} title="No matching lines">
                  Case matters. As a regex, <code>(?i)</code> at the start ignores it.
                </Empty>
              ) : (
                <p className="entry hint" role="status">
                  {pluralize(matches.length, 'line')}
                  {nextFrom !== undefined && ', and there is more to search'}
                </p>
              )}
              <ul className="entries">
                {matches.map(({ cursor, line, before = [], after = [] }) => (
                  <li key={cursor} className="entry match">
                    <span>{before.join('\n')}</span>
                    <mark>{line}</mark>
                    <span>{after.join('\n')}</span>
                  </li>
                ))}
              </ul>
              {nextFrom !== undefined && (
                <div className="panel">
                  <Button onClick={() => setSearch({ ...search, from: nextFrom })}>
                    Search further
                  </Button>
                </div>
              )}
            </>
          )}
        </QueryView>
      )}
    </>
  );
}

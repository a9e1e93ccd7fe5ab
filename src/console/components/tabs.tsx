// A session's tabs. Only the selected tab's panel is rendered, and the choice is remembered.
import { useId, type ReactNode } from 'react';
import { usePlace } from '../state/place.js';
import { moveFocus } from './arrow-keys.js';

interface Tab {
  name: string;
  count?: number;
  panel: ReactNode;
}

export function Tabs({
  sessionId,
  label,
  tabs,
  onChoose,
}: {
  sessionId: string;
  label: string;
  tabs: (Tab | false | undefined)[];
  /** Called whenever a tab is pressed, even the selected one. */
  onChoose?(): void;
}): ReactNode {
  const [chosen, choose] = usePlace(sessionId, 'tab');
  const id = useId();
  const offered = tabs.flatMap((tab) => tab || []);
  const shown = offered.find(({ name }) => name === chosen) ?? offered[0];
  return (
    <div className="tabs">
      <div
        role="tablist"
        aria-label={label}
        onKeyDown={(event) => moveFocus(event, 'ArrowLeft', 'ArrowRight')?.click()}
      >
        {offered.map(({ name, count }) => (
          <button
            key={name}
            type="button"
            role="tab"
            id={id + name}
            aria-selected={name === shown?.name}
            aria-controls={id}
            tabIndex={name === shown?.name ? 0 : -1}
            onClick={() => {
              choose(name);
              onChoose?.();
            }}
          >
            {name}
            {Boolean(count) && <span className="count">{count}</span>}
          </button>
        ))}
      </div>
      <div
        key={shown?.name}
        role="tabpanel"
        id={id}
        aria-labelledby={id + shown?.name}
        tabIndex={0}
      >
        {shown?.panel}
      </div>
    </div>
  );
}

// The layout that Files and Changes share: a tree beside a file or, in a narrow pane, one at a time.
import { ArrowLeft, Search } from 'lucide-react';
import { useLayoutEffect, useRef, type ComponentProps, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { displayName, nameOf } from './paths.js';

interface ExplorerProps extends ComponentProps<'div'> {
  /** A narrow pane shows the file instead of the tree. */
  isOpen: boolean;
  side: ReactNode;
}

export function Explorer({ isOpen, side, children, ...rest }: ExplorerProps): ReactNode {
  const root = useRef<HTMLDivElement>(null);
  const wasOpen = useRef(isOpen);
  // Only a person opens or closes a file. In a narrow pane, that hides whatever had the focus.
  useLayoutEffect(() => {
    if (wasOpen.current === isOpen) return;
    wasOpen.current = isOpen;
    root.current?.querySelector<HTMLElement>(isOpen ? '.file-back > *' : '.tree')?.focus();
  }, [isOpen]);
  return (
    <div ref={root} className="explorer" data-open={isOpen} {...rest}>
      <div className="explorer-side">{side}</div>
      <div className="file-content">{children}</div>
    </div>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onChange(value: string | undefined): void;
}

export function TreeSearch({ label, value, onChange }: SearchProps): ReactNode {
  return (
    <label className="search">
      <Search size={15} aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        autoCapitalize="off"
        spellCheck={false}
        value={value}
        onChange={({ target }) => onChange(target.value || undefined)}
        onKeyDown={(event) => {
          if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
          event.preventDefault();
          event.currentTarget.closest('.explorer')?.querySelector<HTMLElement>('.tree')?.focus();
        }}
      />
    </label>
  );
}

interface HeadProps {
  path: string;
  /** Short facts about the file. */
  about: ReactNode;
  onBack(): void;
  /** Buttons. */
  children?: ReactNode;
}

export function FileHead({ path, about, onBack, children }: HeadProps): ReactNode {
  const name = nameOf(path);
  return (
    <div className="file-head">
      <span className="file-back">
        <Button look="quiet" icon={ArrowLeft} label="Back to the list" onClick={onBack} />
      </span>
      <div className="file-title">
        <h2 title={displayName(path)}>
          <span className="clipped">{displayName(path.slice(0, -name.length))}</span>
          <strong className="clipped">{displayName(name)}</strong>
        </h2>
        <div className="line wraps hint">{about}</div>
      </div>
      {children}
    </div>
  );
}

export function Notes({ notes = [] }: { notes?: string[] }): ReactNode {
  return notes.map((note) => (
    <span key={note} className="chip">
      {note}
    </span>
  ));
}

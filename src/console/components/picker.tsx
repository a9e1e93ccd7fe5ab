// A list whose choice takes effect at once. It is a menu, since a `select` changes its value with
// every arrow key and letter, and keeps the last of those even when its list is closed by Escape.
import { Check, ChevronDown } from 'lucide-react';
import type { ReactNode } from 'react';
import { Menu } from './menu.js';

interface Props<Value> {
  label: string;
  value: Value;
  /** What to show for a value that is none of the choices. */
  unlisted: string;
  choices: [value: Value, name: string][];
  onPick(value: Value, name: string): void;
}

export function Picker<Value>({
  label,
  value,
  unlisted,
  choices,
  onPick,
}: Props<Value>): ReactNode {
  const shown = new Map(choices).get(value) ?? unlisted;
  return (
    <Menu
      label={`${label}: ${shown}`}
      items={choices.map(([each, name]) => ({
        name,
        icon: Check,
        checked: each === value,
        pick: () => each === value || onPick(each, name),
      }))}
    >
      <span className="picked clipped">{shown}</span>
      <ChevronDown size={14} aria-hidden />
    </Menu>
  );
}

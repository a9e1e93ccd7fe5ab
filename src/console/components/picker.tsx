// A dropdown whose choice takes effect at once. It is a menu because a `select` changes its value
// on every arrow key and letter, and keeps that value even when closed with Escape.
import { Check, ChevronDown } from 'lucide-react';
import type { ReactNode } from 'react';
import { Menu } from './menu.js';

interface Props<Value> {
  label: string;
  value: Value;
  /** The label for a value that is not among the choices. */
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
        pick: () => {
          if (each !== value) onPick(each, name);
        },
      }))}
    >
      <span className="picked clipped">{shown}</span>
      <ChevronDown size={14} aria-hidden />
    </Menu>
  );
}

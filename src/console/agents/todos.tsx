// Shows an agent's to-do list.
import type { Todo } from 'holdfast/browser';
import { Circle, CircleCheck, CircleDot } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { FoldLine } from '../components/fold-line.js';

const MARKS = {
  pending: [Circle, 'To do'],
  in_progress: [CircleDot, 'In progress'],
  completed: [CircleCheck, 'Done'],
} as const;

/** A narrower list is on a phone or in a pane, where the transcript needs the room. */
const ROOMY_PX = 520;

/** The `current` list starts expanded while it has unfinished items, if there is room. */
export function Todos({ todos, current }: { todos: Todo[]; current?: boolean }): ReactNode {
  const [chosen, choose] = useState<boolean>();
  const done = todos.filter(({ status }) => status === 'completed').length;
  const [hasRoom, setHasRoom] = useState(false);
  const measure = useCallback((list: HTMLElement | null) => {
    if (list) setHasRoom(list.offsetWidth >= ROOMY_PX);
  }, []);
  const open = chosen ?? (current === true && done < todos.length && hasRoom);
  const name = current ? 'To-do list' : 'Updated the to-dos';
  return (
    <div
      ref={current ? measure : undefined}
      className={current ? 'todos tool' : 'todos thought'}
      role="group"
      aria-label={name}
    >
      <FoldLine open={open} onChange={choose}>
        {current ? <strong>{name}</strong> : `${name}:`}
        <span className="hint">
          {done} of {todos.length} done
        </span>
        {current && !open && (
          <span className="clipped">
            {todos.find(({ status }) => status === 'in_progress')?.text}
          </span>
        )}
      </FoldLine>
      {open && (
        <ul tabIndex={0}>
          {todos.map(({ text, status }, index) => {
            const [Icon, label] = MARKS[status];
            return (
              <li key={index} className={status}>
                <Icon size={14} role="img" aria-label={label} />
                {text}
              </li>
            );
          })}
        </ul>
      )}
    </div>
  );
}

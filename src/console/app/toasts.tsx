// The toasts: the last error, and notices about cancelled actions.
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { lastError, notices } from '../state/errors.js';

function Toast({ message, dismiss }: { message: string; dismiss(): void }): ReactNode {
  return (
    <div className="toast">
      <Problem>{message}</Problem>
      <Button look="quiet" icon={X} label="Dismiss this message" onClick={dismiss} />
    </div>
  );
}

export function Toasts(): ReactNode {
  const [failure, messages] = [useObservable(lastError), useObservable(notices)];
  return (
    <div className="toasts">
      {messages.map((notice) => (
        <Toast
          key={notice}
          message={notice}
          dismiss={() => notices.set(messages.filter((each) => each !== notice))}
        />
      ))}
      {failure && <Toast message={failure} dismiss={() => lastError.set(undefined)} />}
    </div>
  );
}

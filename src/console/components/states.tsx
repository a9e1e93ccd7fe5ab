// Placeholders for content that is empty, loading or failed.
import { CircleAlert, LoaderCircle, type LucideIcon } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import type { Query } from '../state/hooks.js';
import { Button } from './button.js';

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What to do next. */
  children: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon size={22} aria-hidden />
      <strong>{title}</strong>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <div className="loading" role="status">
      <LoaderCircle className="spin" size={16} aria-hidden /> Loading {what}…
    </div>
  );
}

export function Problem({
  id,
  children,
  retry,
}: {
  id?: string;
  children: ReactNode;
  retry?: () => void;
}): ReactNode {
  return (
    <div id={id} className="problem" role="alert">
      <CircleAlert size={16} aria-hidden />
      <span>{children}</span>
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}

interface QueryViewProps<Data> {
  to: Query<Data>;
  what: string;
  children: (data: Data) => ReactNode;
}

/** Renders a query's data, or else its error or a loading indicator. */
export function QueryView<Data>({
  to: { data, error, reload },
  what,
  children,
}: QueryViewProps<Data>): ReactNode {
  if (error) return <Problem retry={reload}>{error}</Problem>;
  return data ? children(data) : <Loading what={what} />;
}

/** Shows `fallback` if rendering its children throws, so that bad content cannot blank the page. */
export class ErrorBoundary extends Component<{ fallback: ReactNode; children: ReactNode }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.fallback : this.props.children;
  }
}

// The console's button.
import type { LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';

interface Props extends ComponentProps<'button'> {
  icon?: LucideIcon;
  /** The accessible name and tooltip of an icon-only button. */
  label?: string;
  look?: 'primary' | 'quiet' | 'danger';
  /** Looks disabled but, unlike `disabled`, keeps the focus. */
  busy?: boolean;
}

export function Button({ icon: Icon, label, look, busy, children, ...rest }: Props): ReactNode {
  return (
    <button
      type="button"
      className={['button', look, !children && 'icon-only'].filter(Boolean).join(' ')}
      aria-label={label}
      title={label}
      aria-disabled={busy || undefined}
      {...rest}
    >
      {Icon && <Icon size={15} aria-hidden />}
      {children}
    </button>
  );
}

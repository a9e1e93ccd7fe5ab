// A button with a menu. As a popover, the menu is not clipped by a list that scrolls.
import type { LucideIcon } from 'lucide-react';
import { useId, useRef, useState, type ReactNode } from 'react';
import { moveFocus } from './arrow-keys.js';
import { Button } from './button.js';

const ITEM_PX = 36;

interface MenuItem {
  name: string;
  icon: LucideIcon;
  danger?: boolean;
  pick(): void;
}

interface Props {
  label: string;
  icon: LucideIcon;
  heading?: string;
  items: (MenuItem | false)[];
}

export function Menu({ label, icon, heading, items }: Props): ReactNode {
  const [id, button, menu] = [
    useId(),
    useRef<HTMLButtonElement>(null),
    useRef<HTMLDivElement>(null),
  ];
  const [open, setOpen] = useState(false);
  const offered = items.flatMap((item) => item || []);
  if (offered.length === 0) return null;
  const place = ({ style }: HTMLElement): void => {
    const { top = 0, bottom = 0, right = 0 } = button.current?.getBoundingClientRect() ?? {};
    const fits = bottom + (offered.length + 1) * ITEM_PX < innerHeight;
    const fromRight = `${Math.max(8, document.documentElement.clientWidth - right)}px`;
    style.inset = fits
      ? `${bottom + 4}px ${fromRight} auto auto`
      : `auto ${fromRight} ${innerHeight - top + 4}px auto`;
  };
  const hide = (): void => {
    menu.current?.hidePopover();
    button.current?.focus();
  };
  return (
    <>
      <Button
        ref={button}
        look="quiet"
        icon={icon}
        label={label}
        popoverTarget={id}
        aria-haspopup="menu"
        aria-expanded={open}
      />
      <div
        ref={menu}
        id={id}
        popover="auto"
        role="menu"
        aria-label={label}
        onBeforeToggle={({ currentTarget }) => place(currentTarget)}
        onToggle={({ newState, currentTarget }) => {
          setOpen(newState === 'open');
          if (newState === 'open') currentTarget.querySelector('button')?.focus();
        }}
        onKeyDown={(event) => {
          event.stopPropagation();
          if (event.key === 'Tab') hide();
          else moveFocus(event, 'ArrowUp', 'ArrowDown');
        }}
      >
        {heading && (
          <div className="menu-heading" role="presentation">
            {heading}
          </div>
        )}
        {offered.map(({ name, icon: Icon, danger, pick }) => (
          <button
            key={name}
            type="button"
            role="menuitem"
            className={danger ? 'danger' : undefined}
            onClick={() => {
              hide();
              pick();
            }}
          >
            <Icon size={15} aria-hidden /> {name}
          </button>
        ))}
      </div>
    </>
  );
}

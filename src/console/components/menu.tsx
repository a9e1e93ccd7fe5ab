// A button with a menu. The menu is a popover, so a scrolling list does not clip it.
import type { LucideIcon } from 'lucide-react';
import { useId, useRef, useState, type ReactNode } from 'react';
import { moveFocus } from './arrow-keys.js';
import { Button } from './button.js';

const ITEM_PX = 36;

/** A menu's minimum width plus its margin, which is kept free near the left edge. */
const WIDTH_PX = 188;

interface MenuItem {
  name: string;
  icon: LucideIcon;
  danger?: boolean;
  /** If set, the item is a radio item. */
  checked?: boolean;
  pick(): void;
}

interface Props {
  label: string;
  icon?: LucideIcon;
  /** The content of the menu's button. */
  children?: ReactNode;
  heading?: string;
  items: (MenuItem | false)[];
}

export function Menu({ label, icon, children, heading, items }: Props): ReactNode {
  const [id, button, menu] = [
    useId(),
    useRef<HTMLButtonElement>(null),
    useRef<HTMLDivElement>(null),
  ];
  const [open, setOpen] = useState(false);
  const offered = items.flatMap((item) => item || []);
  if (offered.length === 0) return null;
  const position = ({ style }: HTMLElement): void => {
    const { top = 0, bottom = 0, right = 0 } = button.current?.getBoundingClientRect() ?? {};
    const fits = bottom + (offered.length + 1) * ITEM_PX < innerHeight;
    const fromRight = `${Math.max(8, document.documentElement.clientWidth - Math.max(right, WIDTH_PX))}px`;
    style.maxHeight = `${(fits ? innerHeight - bottom : top) - 12}px`;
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
      >
        {children}
      </Button>
      <div
        ref={menu}
        id={id}
        popover="auto"
        role="menu"
        aria-label={label}
        onBeforeToggle={({ currentTarget }) => position(currentTarget)}
        onToggle={({ newState, currentTarget }) => {
          setOpen(newState === 'open');
          if (newState !== 'open') return;
          const chosen = currentTarget.querySelector<HTMLElement>('[aria-checked=true]');
          (chosen ?? currentTarget.querySelector('button'))?.focus();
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
        {offered.map(({ name, icon: Icon, danger, checked, pick }, at) => (
          <button
            key={checked === undefined ? name : at}
            type="button"
            role={checked === undefined ? 'menuitem' : 'menuitemradio'}
            aria-checked={checked}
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

// A button with a menu. The menu is a popover, so a scrolling list does not clip it.
import type { LucideIcon } from 'lucide-react';
import { useCallback, useEffect, useId, useRef, useState, type ReactNode } from 'react';
import { moveFocus } from './arrow-keys.js';
import { Button } from './button.js';
import { onVisibleAreaChange, visibleArea } from './visible-area.js';

/** The space that is kept free at the screen's edges. */
const MARGIN_PX = 8;

/** Puts an open menu below its button, or above it if only that has room, and keeps it on screen. */
function position(menu: HTMLElement, button: HTMLElement): void {
  const { top, bottom, right } = button.getBoundingClientRect();
  const area = visibleArea();
  const below = area.top + area.height - bottom - 4 - MARGIN_PX;
  const above = top - area.top - 4 - MARGIN_PX;
  const { style } = menu;
  style.inset = '0 auto auto 0';
  const opensDown = menu.scrollHeight + 2 <= below || below >= above;
  style.maxHeight = `${opensDown ? below : above}px`;
  const rightEdge = Math.min(right, document.documentElement.clientWidth - MARGIN_PX);
  style.left = `${Math.max(MARGIN_PX, rightEdge - menu.offsetWidth)}px`;
  style.top = `${opensDown ? bottom + 4 : top - 4 - menu.offsetHeight}px`;
}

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
  /** A list has a menu on every row, so the items are rendered only once they are wanted. */
  const [wasOpened, setWasOpened] = useState(false);
  const place = useCallback(() => {
    if (menu.current?.matches(':popover-open') && button.current)
      position(menu.current, button.current);
  }, [menu, button]);
  // Opening a menu closes the on-screen keyboard, which moves the button.
  useEffect(() => (open ? onVisibleAreaChange(place) : undefined), [open, place]);
  const offered = items.flatMap((item) => item || []);
  if (offered.length === 0) return null;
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
        onBeforeToggle={() => {
          setWasOpened(true);
          // The menu has no size yet, and `toggle` may come after it has been painted.
          requestAnimationFrame(place);
        }}
        onToggle={({ newState, currentTarget }) => {
          setOpen(newState === 'open');
          if (newState !== 'open') return;
          place();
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
        {wasOpened &&
          offered.map(({ name, icon: Icon, danger, checked, pick }, at) => (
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

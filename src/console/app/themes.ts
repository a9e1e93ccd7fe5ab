// The choices of theme, for the account menu and the palette.
import { Monitor, Moon, Sun, type LucideIcon } from 'lucide-react';
import { theme } from '../state/storage.js';

const THEMES = [
  { name: 'Light theme', icon: Sun, value: 'light' },
  { name: 'Dark theme', icon: Moon, value: 'dark' },
  { name: "The system's theme", icon: Monitor, value: '' },
];

export function otherThemes(
  current = theme.get(),
): { name: string; icon: LucideIcon; pick(): void }[] {
  return THEMES.filter(({ value }) => value !== current).map(({ name, icon, value }) => ({
    name,
    icon,
    pick: () => theme.set(value),
  }));
}

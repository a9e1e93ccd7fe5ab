// The actions menu of a terminal or an agent.
import type { SessionFacts } from 'holdfast/browser';
import { Ellipsis } from 'lucide-react';
import type { ReactNode } from 'react';
import { Menu } from '../components/menu.js';
import { useApp } from '../state/hooks.js';
import { sessionActions } from './session-actions.js';

export function SessionMenu({ facts }: { facts: SessionFacts }): ReactNode {
  const items = sessionActions(useApp(), facts);
  return <Menu label={`Actions for ${facts.title}`} icon={Ellipsis} items={items} />;
}

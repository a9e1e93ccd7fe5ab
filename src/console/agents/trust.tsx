// The button that trusts an agent's repository, which lets the hooks in its settings run.
import type { AgentFacts } from 'holdfast/browser';
import { ShieldCheck, ShieldOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog, type Fields } from '../components/dialog.js';
import { escapeInvisible } from '../components/format.js';
import { showModal } from '../app/modal.js';
import type { Mutate } from '../state/actions.js';
import { useApp } from '../state/hooks.js';

export function TrustButton({ facts }: { facts: AgentFacts }): ReactNode {
  const { overview } = useApp();
  const { sessionId, cwd, trusted = false } = facts;
  const name = trusted ? 'Stop trusting this repository' : 'Trust this repository';
  const run = async (_: Fields, mutate: Mutate): Promise<void> =>
    overview.note((await mutate('agent.trust', { sessionId, trusted: !trusted })).session);
  const confirm = (): void =>
    showModal((close) => (
      <Dialog
        title={`${name}?`}
        onClose={close}
        submit={{ label: trusted ? 'Stop trusting' : 'Trust', danger: !trusted, run }}
      >
        <p>
          {trusted
            ? 'The hooks, MCP servers and permissions in its agent settings will be turned off.'
            : 'The hooks and MCP servers in its agent settings will run commands without asking you, and the permissions there will apply. Trust it only if you trust all who can change it.'}
        </p>
        <p className="hint">
          This applies to all your agents in the repository that contains{' '}
          <code>{escapeInvisible(cwd)}</code>, from the next turn of each.
        </p>
      </Dialog>
    ));
  return (
    <Button look="quiet" icon={trusted ? ShieldCheck : ShieldOff} label={name} onClick={confirm} />
  );
}

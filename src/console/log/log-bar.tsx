// The bar above a log: what the log is doing, and its tools.
import type { TerminalFacts } from 'holdfast/browser';
import { Download, WrapText, X } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { useAction, useApp } from '../state/hooks.js';
import { downloadLog } from './download-log.js';

function DownloadButton({ facts }: { facts: TerminalFacts }): ReactNode {
  const { client } = useApp();
  const [run, busy] = useAction();
  const [percent, setPercent] = useState(0);
  const cancelling = useRef<AbortController>(undefined);
  const start = (): void => {
    setPercent(0);
    cancelling.current = new AbortController();
    const onProgress = (share: number): void => setPercent(Math.floor(share * 100));
    run(
      'Download the log',
      (_, signal) => downloadLog(client, facts, onProgress, signal),
      cancelling.current.signal,
    );
  };
  return (
    <Button
      look="quiet"
      icon={busy ? X : Download}
      label={busy ? `Cancel the download, at ${percent}%` : 'Download the log'}
      onClick={busy ? () => cancelling.current?.abort() : start}
    >
      {busy && `${percent}%`}
    </Button>
  );
}

interface Props {
  facts: TerminalFacts;
  tools: ReactNode;
  status: ReactNode;
  wraps: boolean;
  toggleWrap(): void;
}

export function LogBar({ facts, tools, status, wraps, toggleWrap }: Props): ReactNode {
  return (
    <div className="screen-bar">
      {tools}
      <span className="view-status">{status}</span>
      <Button
        look="quiet"
        icon={WrapText}
        label="Wrap long lines"
        aria-pressed={wraps}
        onClick={toggleWrap}
      />
      <DownloadButton facts={facts} />
    </div>
  );
}

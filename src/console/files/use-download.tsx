// A download button, with its progress and the reason if it fails.
import { Download } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { download } from '../components/download.js';
import { Problem } from '../components/states.js';
import { useAction } from '../state/hooks.js';
import { nameOf } from './paths.js';
import { fileProblemOf } from './problems.js';

type Read = (signal: AbortSignal, onProgress: (fraction: number) => void) => Promise<Uint8Array[]>;

export function useDownload(
  label: string,
  path: string,
  read: Read,
): { button: ReactNode; problem: ReactNode } {
  const [problem, setProblem] = useState<string>();
  const [fraction, setFraction] = useState(0);
  const [run, busy] = useAction((error) => setProblem(fileProblemOf(error, path)));
  const start = (): void =>
    run(label, async (_, signal) => {
      setProblem(undefined);
      setFraction(0);
      download(nameOf(path), await read(signal, setFraction));
    });
  return {
    button: (
      <Button icon={Download} label={label} busy={busy} onClick={start}>
        {busy && fraction > 0 && `${Math.floor(fraction * 100)}%`}
      </Button>
    ),
    problem: problem && <Problem>The download failed. {problem}</Problem>,
  };
}

// Uploads chosen or dropped files one by one, and reports which of them did not go, and why.
import { Check, CircleAlert, LoaderCircle, X } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import type { Mutate } from '../state/actions.js';
import { showNotice } from '../state/errors.js';
import { useActions } from '../state/hooks.js';
import { displayName, ROOT } from './paths.js';
import { tooLargeToUpload, uploadProblemOf } from './problems.js';

/** Keeps the page from reading a huge file into memory. The node has its own limit. */
const MAX_BYTES = 64 << 20;

const REFUSALS_LISTED = 100;

export interface ChosenFile {
  file: File;
  isDirectory?: boolean;
}

interface Progress {
  waiting: number;
  uploaded: number;
  refused: number;
  refusals: { name: string; reason: string }[];
}

const NOTHING: Progress = { waiting: 0, uploaded: 0, refused: 0, refusals: [] };

export interface Uploads {
  progress: Progress;
  start(directory: string, files: ChosenFile[]): void;
  dismiss(): void;
}

/** Call this during the drop event. The browser empties `transfer` afterwards. */
export function droppedFiles(transfer: DataTransfer): ChosenFile[] {
  return [...transfer.items].flatMap((item) => {
    const file = item.getAsFile();
    return file ? { file, isDirectory: item.webkitGetAsEntry()?.isDirectory } : [];
  });
}

async function bytesOf({ file, isDirectory }: ChosenFile): Promise<Uint8Array> {
  if (isDirectory) throw new Error('It is a directory. Choose the files in it instead.');
  if (file.size > MAX_BYTES) throw new Error(tooLargeToUpload(MAX_BYTES));
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    // The browser's own message names no cause.
    throw new Error("The browser can't read it. It may be a directory, or may have been moved.");
  }
}

/** Files that are added during an upload join its report. */
export function useUploads(sessionId: string, onUploaded: () => void): Uploads {
  const run = useActions();
  const [progress, setProgress] = useState(NOTHING);
  const isShown = useRef(true);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);
  const refuse = (name: string, reason: string): void => {
    // An upload goes on after a change of tab, where this report can't be seen.
    if (!isShown.current) showNotice(`“${name}” was not uploaded. ${reason}`);
    setProgress(({ refused, refusals, ...rest }) => ({
      ...rest,
      refused: refused + 1,
      refusals: [...refusals, { name, reason }].slice(0, REFUSALS_LISTED),
    }));
  };
  const upload = async (
    directory: string,
    files: ChosenFile[],
    mutate: Mutate,
    signal: AbortSignal,
  ): Promise<void> => {
    for (const chosen of files) {
      const { name } = chosen.file;
      try {
        signal.throwIfAborted();
        const path = directory === ROOT ? name : `${directory}/${name}`;
        const data = await bytesOf(chosen);
        await mutate('workspace.upload', { sessionId, path, data, overwrite: false });
        setProgress((before) => ({ ...before, uploaded: before.uploaded + 1 }));
        onUploaded();
      } catch (error) {
        // A cancelled action has its own notice.
        if (!signal.aborted) refuse(displayName(name), uploadProblemOf(error));
      }
      setProgress((before) => ({ ...before, waiting: before.waiting - 1 }));
    }
  };
  return {
    progress,
    start(directory, files) {
      if (files.length === 0) return;
      setProgress((before) => ({
        ...(before.waiting > 0 ? before : NOTHING),
        waiting: before.waiting + files.length,
      }));
      run('Upload', (mutate, signal) => upload(directory, files, mutate, signal));
    },
    dismiss: () => setProgress(NOTHING),
  };
}

export function UploadReport({ uploads: { progress, dismiss } }: { uploads: Uploads }): ReactNode {
  const { waiting, uploaded, refused, refusals } = progress;
  const total = waiting + uploaded + refused;
  if (total === 0) return null;
  const outcome =
    refused > 0
      ? `Uploaded ${uploaded} of ${pluralize(total, 'file')}`
      : `Uploaded ${pluralize(total, 'file')}`;
  const Icon = waiting > 0 ? LoaderCircle : refused > 0 ? CircleAlert : Check;
  return (
    <div className={`upload-report ${refused > 0 ? 'bad' : 'good'}`}>
      <div className="line">
        <Icon className={waiting > 0 ? 'spin' : undefined} size={15} aria-hidden />
        <span role="status" className="spacer">
          {waiting > 0 ? `Uploading ${total - waiting + 1} of ${total}…` : outcome}
        </span>
        {waiting === 0 && <Button look="quiet" icon={X} label="Dismiss" onClick={dismiss} />}
      </div>
      {refused > 0 && (
        <div role="alert" tabIndex={0}>
          {refusals.map(({ name, reason }, at) => (
            <p key={at}>
              <strong>{name}</strong> was not uploaded. {reason}
            </p>
          ))}
          {refused > refusals.length && <p>Nor were {refused - refusals.length} more.</p>}
        </div>
      )}
    </div>
  );
}

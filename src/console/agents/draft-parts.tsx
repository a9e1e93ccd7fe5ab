// The parts of a draft that surround its text: attachments, refusals and the prompt being sent.
import { FileText, Image, LoaderCircle, TriangleAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { escapeInvisible, formatBytes } from '../components/format.js';
import { Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import type { Prompt } from './prompt-draft.js';
import { keysInFlight } from './send-prompt.js';

/** Enough for one line. A prompt can be megabytes long. */
const SUMMARY_LENGTH = 300;

export function Chips({
  prompt: { command, files },
  onChange,
}: {
  prompt: Prompt;
  onChange(part: Partial<Prompt>): void;
}): ReactNode {
  if (!command && files.length === 0) return null;
  return (
    <div className="line wraps chips">
      {command && (
        <span className="chip mono">
          <span className="clipped">/{command.name}</span>
          <Button
            look="quiet"
            icon={X}
            label={`Remove /${command.name}`}
            onClick={() => onChange({ command: undefined })}
          />
        </span>
      )}
      {files.map(({ id, name, size, imageType }) => (
        <span key={id} className="chip">
          {imageType ? <Image size={13} aria-hidden /> : <FileText size={13} aria-hidden />}
          <span className="clipped">{escapeInvisible(name)}</span>
          <span className="size">{formatBytes(size)}</span>
          <Button
            look="quiet"
            icon={X}
            label={`Remove ${name}`}
            onClick={() => onChange({ files: files.filter((each) => each.id !== id) })}
          />
        </span>
      ))}
    </div>
  );
}

export function Refusals({
  refusals,
  onDismiss,
}: {
  refusals: [name: string, reason: string][];
  onDismiss(): void;
}): ReactNode {
  if (refusals.length === 0) return null;
  return (
    <div className="refusals">
      <Problem>
        <span className="reasons" tabIndex={refusals.length > 1 ? 0 : undefined}>
          {refusals.map(([name, reason], at) => (
            <span key={at}>
              Not attached: <strong>{escapeInvisible(name)}</strong> {reason}
            </span>
          ))}
        </span>
      </Problem>
      <Button look="quiet" icon={X} label="Dismiss this message" onClick={onDismiss} />
    </div>
  );
}

export function Outgoing({ prompt }: { prompt: Prompt & { key: string } }): ReactNode {
  const { text, files, command, key } = prompt;
  const isInFlight = useObservable(keysInFlight).includes(key);
  const start = `${command ? `/${command.name} ` : ''}${text.slice(0, SUMMARY_LENGTH)}`;
  return (
    <p className="line hint outgoing" role="status">
      <LoaderCircle className="spin" size={14} aria-hidden />
      <strong>{isInFlight ? 'Sending' : 'Checking whether it was sent'}</strong>
      <span className="clipped">
        {[start, ...files.map(({ name }) => name)].filter(Boolean).join(' · ')}
      </span>
    </p>
  );
}

/** `what` names the part of a draft that exists only in this page. */
export function Unsaved({ what }: { what: string }): ReactNode {
  return (
    <p className="note warning" role="status">
      <TriangleAlert size={14} aria-hidden />A reload would lose {what}: this browser's storage is
      blocked or has no room.
    </p>
  );
}

// Copying and pasting on a touch screen, where a terminal has no selection and no paste menu.
import { Check, Copy } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { showModal } from '../app/modal.js';
import { Button } from '../components/button.js';
import { Dialog } from '../components/dialog.js';
import type { Display } from './display.js';
import type { Keyboard } from './keyboard.js';

function PasteDialog({ keyboard, close }: { keyboard: Keyboard; close(): void }): ReactNode {
  // A dialog's fields are trimmed, and a paste must keep its indentation and its last line end.
  const field = useRef<HTMLTextAreaElement>(null);
  const run = async (): Promise<void> => keyboard.paste(field.current?.value ?? '');
  return (
    <Dialog title="Paste" onClose={close} submit={{ label: 'Send', run }}>
      <p className="hint">The browser keeps its clipboard from this page. Paste the text here.</p>
      <textarea
        ref={field}
        className="mono"
        rows={4}
        aria-label="Text to paste"
        autoCapitalize="off"
        autoCorrect="off"
        spellCheck={false}
      />
    </Dialog>
  );
}

/** Over plain HTTP, or if the person refuses, a page can't read the clipboard. It then asks for the text. */
export function pasteFromClipboard(keyboard: Keyboard): void {
  const ask = (): void => showModal((close) => <PasteDialog {...{ keyboard, close }} />);
  if (isSecureContext) navigator.clipboard.readText().then((text) => keyboard.paste(text), ask);
  else ask();
}

function CopyDialog({ text, close }: { text: string; close(): void }): ReactNode {
  const shown = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);
  useEffect(() => shown.current?.scrollTo(0, shown.current.scrollHeight), []);
  const copyAll = (): void => {
    if (shown.current) getSelection()?.selectAllChildren(shown.current);
    // Unlike `navigator.clipboard`, this also works over plain HTTP.
    setCopied(document.execCommand('copy'));
  };
  return (
    <Dialog title="Select text" onClose={close}>
      <pre
        ref={shown}
        className="code terminal-text"
        tabIndex={0}
        role="region"
        aria-label="The terminal's text"
      >
        {text}
      </pre>
      <div className="line">
        <span className="hint spacer">Touch and hold to select.</span>
        <Button icon={copied ? Check : Copy} onClick={copyAll}>
          {copied ? 'Copied' : 'Copy all'}
        </Button>
      </div>
    </Dialog>
  );
}

export function showTerminalText(display: Display): void {
  const text = display.text();
  showModal((close) => <CopyDialog {...{ text, close }} />);
}

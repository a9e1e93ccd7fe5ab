// The draft of each agent's next prompt: its text, its slash command and its attached files.
import type { SlashCommand } from 'holdfast/browser';
import { onLogout } from '../state/storage.js';
import {
  attachmentOf,
  contentOf,
  whyNotAttachable,
  type Attachment,
  type Limits,
} from './attachments.js';
import { deleteFile, loadFile, storeFile } from './draft-files.js';
import { Drafts } from './drafts.js';

export interface DraftFile extends Attachment {
  /** The id of its content in draft-files.ts. */
  id: string;
  /** The browser did not store the content, so a reload loses it. */
  unsaved?: boolean;
}

export interface Prompt {
  text: string;
  files: DraftFile[];
  /** The chosen slash command. `text` is then the command's input. */
  command?: SlashCommand;
}

interface Refusal extends Attachment {
  /** Absent if the reason is a limit, which is checked again whenever the refusal is shown. */
  reason?: string;
}

export interface PromptDraft extends Prompt {
  /** The prompt that has left the box and is not yet known to be accepted, with its idempotency key. */
  outgoing?: Prompt & { key: string };
  /** Why the last send failed. */
  problem?: string;
  /** Set if the problem lasts only as long as the agent's turn and queue stay as they were. */
  problemDuring?: string;
  /** The files that were chosen but are not attached. */
  refused: Refusal[];
}

/** A drop can hold any number of files. One more refusal stands for the rest. */
const REFUSALS_KEPT = 32;

export const NO_PROMPT: Prompt = { text: '', files: [], command: undefined };

export const prompts = new Drafts<PromptDraft>(
  'draft.',
  { ...NO_PROMPT, refused: [] },
  ({ text, files, command, outgoing, refused }) =>
    !text && !command && !outgoing && files.length + refused.length === 0,
);

/** The attaching in progress for each session. Batches run in order, so that the limits hold. */
const attaching = new Map<string, Promise<void>>();
let logouts = 0;
onLogout(() => logouts++);

function allFiles(): DraftFile[] {
  return prompts.all().flatMap(({ files, outgoing }) => [...files, ...(outgoing?.files ?? [])]);
}

// A file's content is deleted once no draft names it, whether it was sent, removed or erased.
let namedIds = new Set(allFiles().map(({ id }) => id));
prompts.subscribe(() => {
  const before = namedIds;
  namedIds = new Set(allFiles().map(({ id }) => id));
  for (const id of before) if (!namedIds.has(id)) deleteFile(id);
});

addEventListener('beforeunload', (event) => {
  if (attaching.size > 0 || allFiles().some(({ unsaved }) => unsaved)) event.preventDefault();
});

/** `crypto.randomUUID` is missing in pages outside a secure context. */
export function randomId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

/** Applies a person's change, after which the last send's problem may no longer hold. */
export function editPrompt(sessionId: string, part: Partial<PromptDraft>): void {
  prompts.change(sessionId, { problem: undefined, ...part });
}

/** Puts `earlier` in the box, ahead of whatever is there. */
export function prependPrompt(
  sessionId: string,
  earlier: Prompt,
  rest: Partial<PromptDraft>,
): void {
  const { text, files, command } = prompts.get(sessionId);
  // A draft has one command, which applies to all of its text, so the later one becomes text.
  const later = command ? `/${command.name} ${text}` : text;
  prompts.change(sessionId, {
    text: [earlier.text, later].filter(Boolean).join('\n\n'),
    files: [...earlier.files, ...files],
    command: earlier.command,
    ...rest,
  });
}

async function attachEach(sessionId: string, chosen: File[], limits: Limits): Promise<void> {
  const logoutsBefore = logouts;
  const refused: Refusal[] = [];
  for (const file of chosen) {
    const attachment = attachmentOf(file);
    const fits = !whyNotAttachable(attachment, prompts.get(sessionId).files, limits);
    const content = fits ? await contentOf(file) : undefined;
    if (logouts !== logoutsBefore) return;
    if (!(content instanceof Blob)) {
      refused.push({ ...attachment, reason: content });
      continue;
    }
    const id = randomId();
    const unsaved = !(await storeFile(id, content));
    if (logouts !== logoutsBefore) return deleteFile(id);
    editPrompt(sessionId, {
      files: [...prompts.get(sessionId).files, { ...attachment, size: content.size, id, unsaved }],
    });
  }
  const others = refused.splice(REFUSALS_KEPT).length;
  if (others > 0) refused.push({ name: `${others} more`, size: 0, reason: 'were left out too.' });
  editPrompt(sessionId, { refused });
}

/** Attaches each suitable file, and records the others. */
export function attachFiles(sessionId: string, chosen: File[], limits: Limits): void {
  if (chosen.length === 0) return;
  const done: Promise<void> = whenAttached(sessionId)
    .then(() => attachEach(sessionId, chosen, limits))
    .finally(() => attaching.get(sessionId) === done && attaching.delete(sessionId));
  attaching.set(sessionId, done);
}

export async function whenAttached(sessionId: string): Promise<void> {
  await attaching.get(sessionId);
}

/** Returns the refusals that still hold, each as a file's name and the rest of its sentence. */
export function refusalsOf({ refused, files }: PromptDraft, limits: Limits): [string, string][] {
  return refused.flatMap((file): [string, string][] => {
    const reason = file.reason ?? whyNotAttachable(file, files, limits);
    return reason ? [[file.name, reason]] : [];
  });
}

/** Takes the files whose content the browser has lost out of the draft, and says so. */
export async function dropLostFiles(sessionId: string): Promise<void> {
  const checked = prompts.get(sessionId).files;
  const contents = await Promise.all(checked.map(({ id }) => loadFile(id)));
  const { files, refused } = prompts.get(sessionId);
  const lost = checked.filter((file, at) => !contents[at] && files.includes(file));
  if (lost.length === 0) return;
  const reason = 'is no longer stored in this browser. Attach it again.';
  editPrompt(sessionId, {
    files: files.filter((file) => !lost.includes(file)),
    refused: [...refused, ...lost.map(({ name, size }) => ({ name, size, reason }))],
  });
}

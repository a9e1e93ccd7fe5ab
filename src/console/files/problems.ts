// Says in plain words why a file can't be read or uploaded.
import { HoldfastError } from 'holdfast/browser';
import { formatBytes } from '../components/format.js';
import { hasCode, messageOf } from '../state/errors.js';

export function fileProblemOf(error: unknown, path: string): string {
  if (hasCode(error, 'not_found'))
    return path.includes('\ufffd')
      ? "Its name is not valid UTF-8, so it can't be opened here."
      : 'It is not on the disk. It was deleted or moved, or it is a link to nothing.';
  if (hasCode(error, 'path_outside_workspace'))
    return "It is a link that leads outside the session's directory, so it can't be opened here.";
  return messageOf(error);
}

export function tooLargeToUpload(limit: number): string {
  return `It is larger than ${formatBytes(limit)}, the most that can be uploaded.`;
}

export function uploadProblemOf(error: unknown): string {
  if (!(error instanceof HoldfastError)) return messageOf(error);
  const { code, message, details: { limit } = {} } = error;
  if (code === 'name_taken') return 'A file with that name already exists, and was left as it is.';
  if (code === 'payload_too_large' && typeof limit === 'number') return tooLargeToUpload(limit);
  if (code === 'invalid_request' && message.endsWith('is a directory. Include the file name.'))
    return 'A directory with that name already exists.';
  if (code === 'path_outside_workspace')
    return "That name is a link that leads outside the session's directory.";
  return messageOf(error);
}

// What the CLI says of output that can't be had.
import type { Range, Stream } from '../../protocol/session.js';

export function gapNotice(stream: Stream, { start, end }: Range, inCopy = false): string {
  if (inCopy) return `Bytes ${start} to ${end} of ${stream} are not in the copy (nats.outputCopy).`;
  return `Bytes ${start} to ${end} of ${stream} are no longer kept (limits.sessionOutput, limits.nodeOutput, or a deleted file).`;
}

// The message for a range of output that can't be read.
import type { Range, Stream } from '../../protocol/session.js';

export function gapNotice(stream: Stream, { start, end }: Range, fromReplica = false): string {
  if (fromReplica)
    return `Bytes ${start} to ${end} of ${stream} are not in the replica (nats.outputCopy).`;
  return `Bytes ${start} to ${end} of ${stream} are no longer kept (limits.sessionOutput, limits.nodeOutput, or a deleted file).`;
}

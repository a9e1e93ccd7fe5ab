// The journal state that terminal and agent sessions share. These field names are a stored format.
import type { ChartState } from '../../machines/driver.js';
import type { SessionContext } from '../../machines/session.js';
import type { Unseen } from '../protocol/inbox.js';

export interface CoreState {
  chart: ChartState<SessionContext>;
  /** Replication progress. */
  copied: {
    /** The JetStream epoch to which `seq` refers. */
    epoch: string;
    /** The last event that JetStream has stored. */
    seq: number;
    /** The node id and the lifecycle (or `archived`) last written to the session registry. */
    nodeId?: string;
    stage?: string;
  };
  /** See inbox/unseen.ts. */
  unseen?: readonly Unseen[];
  /** The last question that was removed from the inbox without an answer. */
  dismissedItemId?: string;
}

export function coreState(context: SessionContext): CoreState {
  return {
    chart: { value: { lifecycle: 'created', teardown: 'idle' }, context },
    copied: { epoch: '', seq: 0 },
  };
}

// The interface of a sensor, which observes one monitor's condition, and what sensors may look at.
import type { SessionSandbox } from '../../sandbox/session-sandbox.js';
import type { SessionServices } from '../../session/session-services.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { AgentWatch } from '../agents/agent-watch.js';
import type { SessionOutput } from '../output/session-output.js';
import type { SessionProgram } from '../process/session-program.js';
import type { SessionScreen } from '../screen/session-screen.js';
import type { TerminalStore } from '../stored-state.js';
import type { SensorProgress } from './monitor-record.js';

/** The parts of a session that monitors and waits observe. */
export interface SensorDeps {
  readonly store: TerminalStore;
  readonly host: Pick<SessionServices, 'settings' | 'jobs' | 'runAs'>;
  readonly output: Pick<
    SessionOutput,
    'logs' | 'scanned' | 'echoes' | 'recoveredTo' | 'lastOutputAt' | 'lastActive'
  >;
  readonly screen: Pick<SessionScreen, 'read'>;
  readonly agent: Pick<AgentWatch, 'facts' | 'settledState'>;
  readonly activity: Pick<ActivityWatch, 'watch' | 'refresh' | 'showsPrompt' | 'awaitsInput'>;
  readonly program: Pick<SessionProgram, 'directory' | 'environment' | 'networkNamespacePid'>;
  readonly sandbox?: Pick<SessionSandbox, 'record' | 'view' | 'wrap'>;
}

export interface Observation {
  /**
   * - `happened`: a one-off occurrence, such as a line of output. It is always a new match.
   * - `holds`: the condition is true now. It is a new match unless it was already true, with the same token.
   * - `unmet`: neither.
   */
  result: 'happened' | 'holds' | 'unmet';
  cursor?: number;
  match?: string;
  /** To be stored, atomically with the match if there is one. */
  progress?: Partial<SensorProgress>;
  /** Some output was evicted before it was searched. */
  missed?: boolean;
  /** Observe again at once, because there is a backlog. */
  more?: boolean;
  /** When to observe again, if the session does not change before then. */
  wakeAt?: number;
}

export interface Sensor {
  /** It is observed every `checkIntervalMs`, instead of whenever the session changes. */
  polled?: boolean;
  /** `isLast` means that the monitor is about to end. */
  observe(progress: SensorProgress, isLast: boolean): Observation | Promise<Observation>;
  close?(): void;
}

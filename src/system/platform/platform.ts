// All that Holdfast asks of the operating system about processes and pipes.

export interface ProcessStat {
  pid: number;
  name: string;
  /** `R` runs, `S` sleeps, `T` is stopped. */
  state: string;
  parent: number;
  group: number;
  /** The process group that has its terminal, or a number below 1. */
  foreground: number;
  /** When it started, in hundredths of a second. Comparable within one boot and one platform. */
  startTicks: number;
  /** Changes when it runs another program. 0 if that is hidden. */
  image: number;
  /** It is known to have run no program since its fork. */
  onlyForked: boolean;
  zombie: boolean;
}

export interface ProcessRow {
  pid: number;
  parent: number;
  session: number;
  startTicks: number;
  /** The value of `HOLDFAST_SESSION` that it was started with. */
  mark?: string;
  /** With a mark: the id of the state directory whose supervisor gave it. A copy has the same sessions. */
  directory?: string;
}

export interface Platform {
  /** Changes at a reboot. */
  bootId(): string;
  /** The present, in the unit of `startTicks`. */
  nowTicks(): number | undefined;
  /** A process's `startTicks` can be this much less than `nowTicks()` was at its start. */
  readonly tickError: number;
  /** Falls when the clock that `startTicks` come from is set back. Absent if it can't be set. */
  tickOffset(): number | undefined;

  /** Where asking is dear, an answer up to 2 s old is given unless `fresh` is set. */
  stat(pid: number, options?: { fresh: boolean }): ProcessStat | undefined;
  arguments(pid: number): string[] | undefined;
  /** It is gone, or is about to be a zombie. */
  isEnding(pid: number): boolean;
  directory(pid: number): string | undefined;
  sessionOf(pid: number): number | undefined;
  sessionMarkerOf(pid: number): string | undefined;
  /** The living processes. */
  list(): Promise<ProcessRow[]>;
  /** The living processes of one session, from a look that begins after this call. */
  sessionMembers(leader: number): Promise<ProcessStat[]>;
  /** On a TCP port of 127.0.0.1. */
  listensOn(pid: number, port: number): Promise<boolean>;

  /** Those above 2 that a child would inherit. */
  inheritedDescriptors(): number[];
  /** For a new child. Returns what to ask, within its `exit` event, for a signal that Node can't name. */
  watchSignal(pid: number | undefined): () => number | undefined;

  /** /proc tells what each thread is blocked on, and reading it costs next to nothing. */
  readonly hasProc: boolean;
  /** An event loop is told when a named pipe's last writer closes it. kqueue never is. */
  readonly reportsFifoEnd: boolean;
}

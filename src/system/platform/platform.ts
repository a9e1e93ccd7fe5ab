// The interface for everything that Holdfast asks the operating system about processes and pipes.

export interface ProcessStat {
  pid: number;
  name: string;
  /** `R` is running, `S` is sleeping and `T` is stopped. */
  state: string;
  parent: number;
  group: number;
  /** The foreground process group of its terminal, or a number below 1 if there is none. */
  foreground: number;
  /** The start time, in hundredths of a second. Comparable only within one boot and platform. */
  startTicks: number;
  /** A value that changes on `exec`. 0 if the system hides it. */
  image: number;
  /** True if the process is known not to have called `exec` since it was forked. */
  onlyForked: boolean;
  zombie: boolean;
}

export interface ProcessRow {
  pid: number;
  parent: number;
  session: number;
  startTicks: number;
  /** The value of `HOLDFAST_SESSION` in the process's initial environment. */
  mark?: string;
  /** With `mark`: the inode id of the state directory. A copied one has the same session ids. */
  directory?: string;
}

export interface Platform {
  /** Changes at a reboot. */
  bootId(): string;
  /** The current time, in the unit of `startTicks`. */
  nowTicks(): number | undefined;
  /** How much lower a process's `startTicks` can be than `nowTicks()` was when it started. */
  readonly tickError: number;
  /** Decreases when the clock behind `startTicks` is set back. `undefined` if it can't be set. */
  tickOffset(): number | undefined;

  /** Where lookups are expensive, the result may be up to 2 s old unless `fresh` is set. */
  stat(pid: number, options?: { fresh: boolean }): ProcessStat | undefined;
  arguments(pid: number): string[] | undefined;
  /** Whether the process has exited or is about to become a zombie. */
  isEnding(pid: number): boolean;
  /** The process's working directory. */
  directory(pid: number): string | undefined;
  /** Like `directory`, but where lookups are expensive, concurrent calls share one and none blocks. */
  directorySoon(pid: number): Promise<string | undefined>;
  sessionOf(pid: number): number | undefined;
  sessionMarkerOf(pid: number): string | undefined;
  /** Lists all live processes. */
  list(): Promise<ProcessRow[]>;
  /** Lists the live processes of one Unix session, from a scan that starts after this call. */
  sessionMembers(leader: number): Promise<ProcessStat[]>;
  /** Whether the process is listening on a TCP port of 127.0.0.1. */
  listensOn(pid: number, port: number): Promise<boolean>;

  /** The descriptors above 2 that a child process would inherit. */
  inheritedDescriptors(): number[];
  /**
   * Call this right after a spawn. Call the returned function inside the child's `exit` event to
   * get the number of a fatal signal that Node can't name.
   */
  watchSignal(pid: number | undefined): () => number | undefined;

  /** Whether /proc is available to show, cheaply, what each thread is blocked on. */
  readonly hasProc: boolean;
  /** Whether the event loop is notified when a named pipe's last writer closes. kqueue is not. */
  readonly reportsFifoEnd: boolean;
}

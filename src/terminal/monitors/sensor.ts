// The shape of what looks at a monitor's condition.

/** What a monitor must remember across restarts. These names are a stored format. */
export interface SensorProgress {
  /** The output before this has been dealt with. */
  cursor: number;
  /** Tells one occurrence of the condition from the next. */
  token?: string | number;
}

export interface Observation {
  /**
   * `happened`: something came and went, as a line of output does. `holds`: it is so now, which
   * is a new match unless it was so at the last look, with the same token.
   */
  result: 'happened' | 'holds' | 'no';
  cursor?: number;
  match?: string;
  /** To be stored, with the match if there is one. */
  memo?: Partial<SensorProgress>;
  /** Output was evicted before it was looked at. */
  missed?: boolean;
  /** There is more to look at now. */
  more?: boolean;
  /** When to look again, if nothing changes before. */
  wakeAt?: number;
}

export interface Sensor {
  /** It is looked at every `checkIntervalMs`, and not whenever the session changes. */
  polled?: boolean;
  /** With `last`, the monitor is about to end. */
  observe(memo: SensorProgress, last: boolean): Observation | Promise<Observation>;
  close?(): void;
}

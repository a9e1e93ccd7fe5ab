// The results of `holdfast doctor`'s checks.

export interface Finding {
  check: string;
  level: 'ok' | 'warning' | 'problem';
  /** What was found and, unless the level is `ok`, what to do about it. */
  detail: string;
}

export type CheckResult = [level: Finding['level'], detail: string];

// The signals that a caller can send, by their names in the protocol.

export const SIGNALS = {
  hangup: 'SIGHUP',
  interrupt: 'SIGINT',
  quit: 'SIGQUIT',
  terminate: 'SIGTERM',
  kill: 'SIGKILL',
  stop: 'SIGSTOP',
  continue: 'SIGCONT',
} as const;

export type SignalName = keyof typeof SIGNALS;

// `Object.keys` forgets the keys' type.
export const SIGNAL_NAMES = Object.keys(SIGNALS) as SignalName[];

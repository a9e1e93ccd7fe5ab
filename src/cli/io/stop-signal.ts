// Turns SIGINT, SIGTERM and SIGHUP into an `AbortSignal`, for commands that run until stopped.

export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => controller.abort());
  return controller.signal;
}

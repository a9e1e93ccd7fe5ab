// The error for a wrong command line, which has an exit code of its own.

export class UsageError extends Error {}

// The parts of a git directory that stay read-only in a sandbox, because git runs what they name.

export function guardedGitPaths(commonDir: string): string[] {
  return [`${commonDir}/config`, `${commonDir}/hooks`];
}

// The files that viewers can never read, and that an agent can read only if a person or a rule
// allows it.

/** Globs for an agent's own permission settings, relative to the session's directory. */
export const SECRET_GLOBS = ['*.env', '*.env.*', '.netrc', '.ssh/**', '.aws/**', '.gnupg/**'].map(
  (glob) => `**/${glob}`,
);

/** A command that contains one of these words may read a secret file. */
export const SECRET_WORDS = ['.env', '.netrc', '.ssh', '.aws', '.gnupg'];

export function isSecret(path: string): boolean {
  return /\.env(?:\.[^/]*)?$|(?:^|\/)\.(?:netrc|ssh|aws|gnupg)(?:\/|$)/i.test(path);
}

// The files that no viewer reads, and an agent only if a person or a rule allows it.

/** For an agent's own settings, from the session's directory. */
export const SECRET_GLOBS = ['*.env', '*.env.*', '.netrc', '.ssh/**', '.aws/**', '.gnupg/**'].map(
  (glob) => `**/${glob}`,
);

/** A command that has one of these in it may read such a file. */
export const SECRET_WORDS = ['.env', '.netrc', '.ssh', '.aws', '.gnupg'];

export function isSecret(path: string): boolean {
  return /\.env(?:\.[^/]*)?$|(?:^|\/)\.(?:netrc|ssh|aws|gnupg)(?:\/|$)/i.test(path);
}

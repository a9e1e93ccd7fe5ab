// The name of the user that this process runs as.
import { userInfo } from 'node:os';

let name: string | undefined;

export function userName(): string {
  try {
    return (name ??= userInfo().username);
  } catch {
    // A container's user may be missing from /etc/passwd.
    return (name = process.env.USER ?? `uid${process.getuid?.()}`);
  }
}

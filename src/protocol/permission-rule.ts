// Parses permission rules.

export type PermissionRule =
  | { kind: 'tool'; name: string }
  | { kind: 'shell'; pattern: string }
  | { kind: 'domain'; host: string }
  /** Valid only in `allow` rules, since a command can reach any file. */
  | { kind: 'path'; name: 'Read' | 'Edit'; path: string };

export const RULE_FORMS =
  'a tool name, mcp__server__tool, WebFetch(domain:host), Read(/path), Edit(/dir/**), or Bash(git *) with one plain command';

export function parseRule(rule: string): PermissionRule | undefined {
  if (/^(?:[\w.-]+|mcp__[\w.-]*\*)$/.test(rule)) return { kind: 'tool', name: rule };
  const pattern = /^Bash\((\P{Cc}+)\)$/u.exec(rule)?.[1]?.trim();
  if (pattern === '*') return { kind: 'tool', name: 'Bash' };
  // A pattern is matched against the words of one command, so one with shell syntax could never
  // match.
  if (/[;&|<>`]|\$\(|^\w+=/.test(pattern?.replace(/"[^"]*"|'[^']*'/g, '') ?? '')) return undefined;
  if (pattern) return { kind: 'shell', pattern };
  const [, name, path] =
    /^(Read|Edit)\((\.\/\*\*|(?:\/[^/*\p{Cc}]+)+(?:\/\*\*)?)\)$/u.exec(rule) ?? [];
  if (path) return { kind: 'path', name: name === 'Read' ? name : 'Edit', path };
  const host = /^WebFetch\(domain:((?:\*\.)?[\w.-]+)\)$/.exec(rule)?.[1];
  return host ? { kind: 'domain', host: host.toLowerCase() } : undefined;
}

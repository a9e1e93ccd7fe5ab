// The syntax of a permission rule.

export type PermissionRule =
  | { kind: 'tool'; name: string }
  | { kind: 'shell'; pattern: string }
  | { kind: 'domain'; host: string };

export const RULE_FORMS =
  'a tool name, mcp__server__tool, WebFetch(domain:host), or Bash(git *) with one plain command';

export function parseRule(rule: string): PermissionRule | undefined {
  if (/^(?:[\w.-]+|mcp__[\w.-]*\*)$/.test(rule)) return { kind: 'tool', name: rule };
  const pattern = /^Bash\((\P{Cc}+)\)$/u.exec(rule)?.[1]?.trim();
  if (pattern === '*') return { kind: 'tool', name: 'Bash' };
  // A pattern is held against one command's words, so with any of these it could never fit.
  if (/[;&|<>`]|\$\(|^\w+=/.test(pattern?.replace(/"[^"]*"|'[^']*'/g, '') ?? '')) return undefined;
  if (pattern) return { kind: 'shell', pattern };
  const host = /^WebFetch\(domain:((?:\*\.)?[\w.-]+)\)$/.exec(rule)?.[1];
  return host ? { kind: 'domain', host: host.toLowerCase() } : undefined;
}

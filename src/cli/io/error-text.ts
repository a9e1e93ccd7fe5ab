// The services' advice names methods and their params. At a command line it should name commands.

const COMMANDS: [string, string][] = [
  ['(keepBranch)', '(--keep-branch)'],
  ['worktree.options lists', '"git branch" lists'],
  ['with agent.resumeExtensions', 'with "holdfast agent extensions" and --retry or --rollback'],
  ['(extension.saveSettings)', '("holdfast extension settings")'],
  ['extension.list shows', '"holdfast extension ls" shows'],
  ['node.list shows', '"holdfast node ls" shows'],
  ['See agent.actions.', 'See "holdfast agent actions".'],
  ['agent.mcp shows', '"holdfast agent mcp" shows'],
];

export function inCommands(advice: string): string {
  return COMMANDS.reduce((text, [method, command]) => text.replace(method, command), advice);
}

// Rewords the services' errors for the command line. Those errors are written for API callers, and
// name methods and params; here they should name commands and options.
//
// An error's `details.param` identifies the value at fault. Method and param names are public, so
// they are matched as words, whatever sentence they are in.
import { HoldfastError, messageOf } from '../../protocol/errors.js';

/** Names that the services' advice mentions, and their equivalents on the command line. */
const EQUIVALENTS = new Map(
  Object.entries({
    'agent.actions': '"holdfast agent actions"',
    'agent.catalog': '"holdfast agent catalog"',
    'agent.mcp': '"holdfast agent mcp"',
    'agent.resumeExtensions': '"holdfast agent extensions" and --retry or --rollback',
    'extension.list': '"holdfast extension ls"',
    'extension.saveSettings': '"holdfast extension settings"',
    'node.list': '"holdfast node ls"',
    'session.list': '"holdfast ls"',
    'task.list': '"holdfast task ls"',
    'terminal.inspect': '"holdfast inspect"',
    'token.list': '"holdfast token list"',
    'workspace.list': '"holdfast workspace ls"',
    'worktree.commit': '"holdfast worktree commit"',
    'worktree.list': '"holdfast worktree ls"',
    'worktree.options': '"git branch"',
    'agent.recheck': '"holdfast call agent.recheck"',
    baseBranch: '--into for merge, --from for update',
    commandId: 'id (--id)',
    keepBranch: '--keep-branch',
    monitorId: 'monitor id',
    turnTimeoutMs: '--timeout',
  }),
);

/** Mentions of params whose names are ordinary words, in errors that have no `details.param`. */
const PHRASES = Object.entries({
  '"cursor" is ': '--from is ',
  '"from" is ': '--from is ',
  'Check "cwd"': 'Check --cwd',
  'with keys, or mark the text as an answer': 'with --key, or add --answer',
  'pty: false': '--no-pty',
  'with "node"': 'with --node',
});

/** The options that can set a param, where they are not simply named after it. */
const OPTIONS_BY_PARAM = new Map(
  Object.entries({
    afterEventId: ['after'],
    approvalMode: ['mode'],
    baseBranch: ['into', 'from'],
    baseRef: ['base'],
    checkIntervalMs: ['checkEvery'],
    count: ['everyChecks'],
    cursor: ['from'],
    cwdRelative: ['cwd', 'folder'],
    displayName: ['name'],
    durationMs: ['quiet', 'for'],
    extensionId: ['id'],
    commandId: ['id'],
    host: ['host', 'port'],
    keys: ['key'],
    labels: ['label'],
    mcpServers: ['mcp'],
    messageId: ['withdraw'],
    minimumBytes: ['minBytes'],
    nodeLabels: ['nodeLabel'],
    path: ['exists', 'changed'],
    pattern: ['match', 'regex', 'screen'],
    skills: ['skill'],
    tailLines: ['tail'],
    turnTimeoutMs: ['timeout'],
    url: ['http'],
    values: ['set', 'secret'],
    command: ['command', 'probe'],
  }),
);

/** Plain names for the params that come from arguments or are filled in by the CLI. */
const NOUNS_BY_PARAM = new Map(
  Object.entries({
    argv: 'program',
    caller: '--as',
    callerEnv: 'environment',
    data: 'input',
    displayName: 'name',
    methodId: 'login method',
    permissionRules: 'rule',
    until: 'wait condition',
  }),
);

/** The parsed options of the running command, by commander's camel-case names. */
type GivenOptions = object;

function separateWords(camelCase: string, separator: string): string {
  return camelCase.replace(/[A-Z]/g, (letter) => separator + letter.toLowerCase());
}

/** Returns the option that set a param, such as `--allow` for `permissionRules.allow.0`, or else a noun. */
function sourceOf(param: string, options: GivenOptions): string {
  const names = param.split('.').filter((name) => !/^\d+$/.test(name));
  const withoutUnit = (name: string): string => name.replace(/(?:Id|Ms)$/, '');
  for (const name of names.toReversed()) {
    const given = (OPTIONS_BY_PARAM.get(name) ?? [withoutUnit(name)]).filter(
      // A switch has no value that could be wrong.
      (option) => !['undefined', 'boolean'].includes(typeof Reflect.get(options, option)),
    );
    if (given.length > 0) return given.map((each) => `--${separateWords(each, '-')}`).join(' or ');
  }
  const noun = NOUNS_BY_PARAM.get(names[0] ?? param);
  return noun ?? separateWords(withoutUnit(names.at(-1) ?? param), ' ');
}

/** Rewords a schema's complaint. Returns `undefined` for one that would mean nothing to a user. */
function plainProblem(problem: string, param: string): string | undefined {
  const [, type, relation = '', bound] =
    /^Too (?:big|small): expected (\w+) to \w+ ([<>]=?)(-?\d+)/.exec(problem) ?? [];
  if (!type) return /^(?:Invalid|Too |expected )/.test(problem) ? undefined : problem;
  if (type === 'string' && relation === '>=' && bound === '1') return 'must not be empty';
  const limit = { '<=': 'at most', '>=': 'at least', '<': 'below', '>': 'above' }[relation];
  if (type === 'array') return `must have ${limit} ${bound} values`;
  const unit = type === 'string' ? ' characters long' : param.endsWith('Ms') ? 'ms' : '';
  return `must be ${limit} ${bound}${unit}`;
}

function describeBadParam(message: string, param: string, options: GivenOptions): string {
  const source = sourceOf(param, options);
  const mention = JSON.stringify(param);
  const start = message.indexOf(`${mention}: `);
  // Not a validation error, but a sentence of its own.
  if (start < 0)
    return message.replace(mention, () => (source.startsWith('--') ? source : `The ${source}`));
  // Further problems follow the first, each beginning with its param in quotes.
  const [first = ''] = message.slice(start + mention.length + 2).split(/; "[\w.]+": |\.$/);
  const problem = plainProblem(first, param);
  if (!problem) return `Invalid ${source}. Run the command with --help to see what it accepts.`;
  return `Invalid ${source}: ${/^(?:must|is) /.test(problem) ? 'it ' : ''}${problem}.`;
}

/** Replaces the methods and params that a service's message recommends. Quoted text is left alone. */
export function inCommandLineTerms(message: string): string {
  return message.replace(/"[^"]*"|[\w/-]+(?:\.\w+)*/g, (word) => EQUIVALENTS.get(word) ?? word);
}

/** Removes the sentence that lists the methods valid in the session's state. */
function withoutNextActions(message: string, nextActions: unknown[]): string {
  const list = message.lastIndexOf(nextActions.join(', '));
  const previousSentenceEnd = message.lastIndexOf('. ', list);
  const kept =
    list < 0 || previousSentenceEnd < 0 ? message : message.slice(0, previousSentenceEnd + 1);
  return kept.replace(/^[a-z]+\.[a-zA-Z]+ /, 'This command ');
}

export function errorText(error: unknown, options: GivenOptions = {}): string {
  if (!(error instanceof HoldfastError)) return messageOf(error);
  const { param, nextActions } = error.details ?? {};
  let text = error.message.replace(/^[a-z]+\.[a-zA-Z]+: (.)/, (_, first: string) =>
    first.toUpperCase(),
  );
  if (typeof param === 'string') text = describeBadParam(text, param, options);
  else for (const [phrase, replacement] of PHRASES) text = text.replace(phrase, replacement);
  if (Array.isArray(nextActions)) text = withoutNextActions(text, nextActions);
  return inCommandLineTerms(text);
}

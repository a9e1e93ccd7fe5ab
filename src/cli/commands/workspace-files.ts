// `holdfast workspace files`, `cat` and `upload`: the files of a workspace or of an agent's directory.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { quote } from '../../protocol/errors.js';
import type { FileEntry } from '../../protocol/workspace.js';
import { UsageError, type CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import { parseWholeNumber } from '../options/option-values.js';
import { printable } from '../io/printable.js';
import { resolveWorkspace } from '../options/resolve-workspace.js';
import { statArgument } from '../options/stat-argument.js';

/** The most that `limits.blob` can be. */
const MAX_UPLOAD_BYTES = 64 << 20;

const MARKS = { file: '', directory: '/', symlink: '@', other: '' };

interface Scoped {
  session?: boolean;
}

function addScope(command: Command): Command {
  return command.option(
    '-s, --session',
    "take <workspace> for an agent session, and use that one's directory",
  );
}

async function scopeOf(
  context: Context,
  target: string | undefined,
  { session }: Scoped,
): Promise<{ sessionId: string } | { workspaceId: string }> {
  return session
    ? { sessionId: (await context.agent(target)).id }
    : { workspaceId: (await resolveWorkspace(context, target)).workspaceId };
}

export const workspaceFiles: CliCommand<Scoped & { query?: string; limit: number }> = {
  usage: 'workspace files <workspace> [directory]',
  summary: "list a directory's files, or search their names",
  examples: ['holdfast workspace files app src', 'holdfast workspace files app --query test'],
  configure(command) {
    addScope(command)
      .option('-q, --query <text>', 'search all that is under it for names that hold this')
      .option('--limit <n>', 'at most so many', parseWholeNumber, 10_000);
  },
  async run(context, [target, directory], options) {
    const { query, limit } = options;
    const [client, scope] = [await context.client(), await scopeOf(context, target, options)];
    const entries: FileEntry[] = [];
    let page: string | undefined;
    do {
      const listed = await client.call('workspace.files', {
        ...scope,
        directory,
        query,
        page,
        limit: Math.min(limit + 1, 5000),
      });
      entries.push(...listed.entries);
      if (listed.incomplete) context.notify('What is over 64 directories deep was not searched.');
      page = listed.nextPage;
    } while (page !== undefined && entries.length <= limit);
    const truncated = entries.splice(limit).length > 0;
    if (truncated) context.notify(`These are the first ${limit} (--limit).`);
    await context.print(
      { entries, truncated },
      entries.map(({ path, kind }) => printable(path) + MARKS[kind]).join('\n'),
    );
  },
};

export const workspaceCat: CliCommand<Scoped> = {
  usage: 'workspace cat <workspace> <path>',
  summary: 'print a file',
  examples: [
    'holdfast workspace cat app README.md',
    'holdfast workspace cat --session fix logo.png > logo.png',
  ],
  configure: addScope,
  async run(context, [target, path = ''], options) {
    const [client, scope] = [await context.client(), await scopeOf(context, target, options)];
    for (let offset = 0; ;) {
      const page = await client.call('workspace.readFile', {
        ...scope,
        path,
        offset,
        format: 'raw',
      });
      await (context.json ? context.print(page) : context.write(page.data ?? ''));
      if (!page.truncated || page.range.end === offset) return;
      offset = page.range.end;
    }
  },
};

export const workspaceUpload: CliCommand<Scoped & { overwrite: boolean }> = {
  usage: 'workspace upload <workspace> <file> [path]',
  summary: 'copy a file into a workspace',
  details: 'The file "-" is stdin. A path that ends in "/" is a directory.',
  examples: [
    'holdfast workspace upload app notes.md',
    'holdfast workspace upload app ~/logo.png assets/',
  ],
  configure: (command) =>
    void addScope(command).option('--no-overwrite', 'refuse to replace a file'),
  async run(context, [target, file = '', given = ''], options) {
    const named = given === '' || given === '.' || given.endsWith('/');
    if (named && file === '-')
      throw new UsageError('Give the path that stdin is to be written to.');
    const stats = file === '-' ? undefined : await statArgument(file);
    if (stats?.isDirectory())
      throw new Error(`${quote(file)} is a directory. Upload its files, or an archive of it.`);
    if (stats && stats.size > MAX_UPLOAD_BYTES)
      throw new Error(`${quote(file)} is too large to upload (limits.blob).`);
    const data = file === '-' ? await buffer(process.stdin) : await readFile(file);
    const path = named ? (given === '.' ? '' : given) + basename(file) : given;
    const params = {
      ...(await scopeOf(context, target, options)),
      path,
      data,
      overwrite: options.overwrite,
    };
    const upload = await (await context.client()).call('workspace.upload', params);
    await context.print(upload, printable(upload.path));
  },
};

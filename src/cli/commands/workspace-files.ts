// `holdfast workspace files`, `cat` and `upload`: access the files of a workspace or an agent's
// directory.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { quote } from '../../protocol/errors.js';
import type { FileEntry } from '../../protocol/workspace.js';
import { printable } from '../io/printable.js';
import { UsageError } from '../io/usage-error.js';
import { parseWholeNumber } from '../options/option-values.js';
import { resolveWorkspace } from '../options/resolve-workspace.js';
import { statArgument } from '../options/stat-argument.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

/** The highest value that `limits.blob` accepts. A larger file is rejected without being read. */
const MAX_UPLOAD_BYTES = 64 << 20;

const KIND_SUFFIXES = { file: '', directory: '/', symlink: '@', other: '' };

interface ScopeOptions {
  session?: boolean;
}

function addScope(command: Command): Command {
  return command.option(
    '-s, --session',
    'treat <workspace> as an agent session, and use its directory',
  );
}

async function scopeOf(
  context: Context,
  target: string | undefined,
  { session }: ScopeOptions,
): Promise<{ sessionId: string } | { workspaceId: string }> {
  return session
    ? { sessionId: (await context.agent(target)).id }
    : { workspaceId: (await resolveWorkspace(context, target)).workspaceId };
}

export const workspaceFiles: CliCommand<ScopeOptions & { query?: string; limit: number }> = {
  usage: 'workspace files <workspace> [directory]',
  summary: "list a directory's files, or search by name",
  examples: ['holdfast workspace files app src', 'holdfast workspace files app --query test'],
  configure(command) {
    addScope(command)
      .option('-q, --query <text>', 'search recursively for names that contain this text')
      .option('--limit <n>', 'maximum number of entries', parseWholeNumber, 10_000);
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
      if (listed.incomplete)
        context.notify('Directories more than 64 levels deep were not searched.');
      page = listed.nextPage;
    } while (page !== undefined && entries.length <= limit);
    const truncated = entries.splice(limit).length > 0;
    if (truncated) context.notify(`Showing the first ${limit} entries. Raise --limit to see more.`);
    await context.print(
      { entries, truncated },
      entries.map(({ path, kind }) => printable(path) + KIND_SUFFIXES[kind]).join('\n'),
    );
  },
};

export const workspaceCat: CliCommand<ScopeOptions> = {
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

export const workspaceUpload: CliCommand<ScopeOptions & { overwrite: boolean }> = {
  usage: 'workspace upload <workspace> <file> [path]',
  summary: 'copy a file into a workspace',
  details: 'Pass "-" as the file to read stdin. A path that ends in "/" is a directory.',
  examples: [
    'holdfast workspace upload app notes.md',
    'holdfast workspace upload app ~/logo.png assets/',
  ],
  configure: (command) =>
    void addScope(command).option('--no-overwrite', 'fail if the file already exists'),
  async run(context, [target, file = '', given = ''], options) {
    const keepsName = given === '' || given === '.' || given.endsWith('/');
    if (keepsName && file === '-')
      throw new UsageError('To upload stdin, pass a destination path that includes the file name.');
    const stats = file === '-' ? undefined : await statArgument(file);
    if (stats?.isDirectory())
      throw new Error(`${quote(file)} is a directory. Upload its files, or an archive of it.`);
    if (stats && stats.size > MAX_UPLOAD_BYTES)
      throw new Error(`${quote(file)} is too large to upload (limits.blob).`);
    const data = file === '-' ? await buffer(process.stdin) : await readFile(file);
    const path = keepsName ? (given === '.' ? '' : given) + basename(file) : given;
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

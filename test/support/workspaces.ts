// Repositories, workspaces and extensions for tests to use.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';

export const sha256 = (data) => createHash('sha256').update(data).digest('hex');

export function writeFiles(directory, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(`${directory}/${path}`), { recursive: true });
    writeFileSync(`${directory}/${path}`, content);
  }
}

export function git(directory, ...args) {
  const who = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  return execFileSync('git', [...who, '-C', directory, ...args], {
    encoding: 'utf8',
    env,
    stdio: 'pipe',
  }).trim();
}

export function commitAll(directory, files = {}) {
  writeFiles(directory, files);
  git(directory, 'add', '-A');
  git(directory, 'commit', '-qm', 'Work');
  return git(directory, 'rev-parse', 'HEAD');
}

/** Creates and registers a workspace with these files. Its `call` fills in the workspace id. */
export async function newWorkspace({ scratch, client }, files = {}, params = {}) {
  const path = params.path ?? mkdtempSync(scratch.path('ws-'));
  writeFiles(path, files);
  const { workspace } = await client.call('workspace.create', {
    displayName: basename(path),
    path,
    ...params,
  });
  const { workspaceId } = workspace;
  return {
    ...workspace,
    call: (method, more) => client.call(method, { workspaceId, ...more }),
    agent: (more) => client.createAgent({ agentId: 'scripted', workspaceId, ...more }),
  };
}

/** Like `newWorkspace`, but a git repository. It ignores the scripted agent's log files. */
export async function newRepository(stack, files = { 'notes.txt': 'one\ntwo\n' }, params = {}) {
  const workspace = await newWorkspace(stack, {}, params);
  git(workspace.path, 'init', '-qb', 'main');
  const head = commitAll(workspace.path, { '.gitignore': 'received\nran\nhistory-*\n', ...files });
  return { ...workspace, head };
}

/** Builds a .tar.gz. Each entry is a path with either its content or tar header fields. */
export function tarOf(entries) {
  const blocks = (Array.isArray(entries) ? entries : Object.entries(entries)).flatMap(
    ([path, given]) => {
      const isContent = typeof given === 'string' || Buffer.isBuffer(given);
      const data = Buffer.from(isContent ? given : '');
      const header = new Header({
        path,
        mode: 0o644,
        size: data.length,
        type: 'File',
        ...(!isContent && given),
      });
      header.encode();
      return [header.block, data, Buffer.alloc(-data.length & 511)];
    },
  );
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

export const skillFile = (name, body, more = '') =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more}---\n${body}`;

export function packageOf(manifest, files = {}) {
  const data = tarOf({ 'holdfast-extension.json': JSON.stringify(manifest), ...files });
  return { data, packageDigest: sha256(data) };
}

/** Publishes an extension, and returns a pin with no settings revision, which selects the newest. */
export async function publish(workspace, manifest, files) {
  const { extension } = await workspace.call('extension.publish', packageOf(manifest, files));
  const { extensionId, packageRevision, packageDigest } = extension;
  return { extensionId, packageRevision, packageDigest };
}

/** Creates a worktree and closes its session. `call` fills in the ids. */
export async function newWorktree(repository, worktree = {}, more = {}) {
  const agent = await repository.agent({ worktree, ...more });
  await agent.close();
  const facts = agent.facts.worktree;
  return {
    ...facts,
    cwd: agent.facts.cwd,
    call: (method, params) =>
      repository.call(`worktree.${method}`, { worktreeId: facts.id, ...params }),
  };
}

/** Runs a script as the stack's user would in `cwd`, with that user's git config. Returns its stdout. */
export function shell({ scratch }, cwd, script) {
  const who = ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Test'],
    [`GIT_${role}_EMAIL`, 'test@example.com'],
  ]);
  const env = { PATH: process.env.PATH, HOME: scratch.user, ...Object.fromEntries(who) };
  return execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

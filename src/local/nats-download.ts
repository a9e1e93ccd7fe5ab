// Downloads nats-server from apt or from the official release, into a scratch directory and without
// root.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../system/find-program.js';

interface Release {
  baseUrl: string;
  version: string;
}

export const RELEASE: Release = {
  baseUrl: 'https://github.com/nats-io/nats-server/releases/download',
  version: 'v2.12.15',
};

const STEP_TIMEOUT_MS = 300_000;
const MAX_DOWNLOAD_BYTES = 128 << 20;

/** Runs a program. Returns whether it succeeded, and its error output. */
function tryRun(
  cwd: string,
  file: string,
  ...args: string[]
): Promise<{ ok: boolean; errorOutput: string }> {
  const options = { cwd, timeout: STEP_TIMEOUT_MS, env: { ...process.env, LC_ALL: 'C' } };
  return new Promise((resolve) => {
    execFile(file, args, options, (error, _, stderr) => {
      resolve({ ok: !error, errorOutput: stderr.trim() || (error?.message ?? '') });
    });
  });
}

async function run(cwd: string, file: string, ...args: string[]): Promise<void> {
  const { ok, errorOutput } = await tryRun(cwd, file, ...args);
  if (!ok) throw new Error(`${file} failed: ${errorOutput}`);
}

/** Returns the program's path, or `undefined` if apt is missing or has no such package. */
export async function fetchFromApt(scratch: string): Promise<string | undefined> {
  if (!findProgram('apt-get', process.env.PATH)) return undefined;
  for (const directory of ['lists/partial', 'cache'])
    mkdirSync(join(scratch, directory), { recursive: true });
  const options = [`Dir::State::Lists=${scratch}/lists`, `Dir::Cache=${scratch}/cache`].flatMap(
    (option) => ['-o', option],
  );
  // One broken source fails the update, though another may have the package.
  const update = await tryRun(scratch, 'apt-get', ...options, 'update');
  const download = await tryRun(scratch, 'apt-get', ...options, 'download', 'nats-server');
  const archive = readdirSync(scratch).find((name) => name.endsWith('.deb'));
  if (!download.ok || !archive) {
    const listsComplete = update.ok && !update.errorOutput.includes('Failed to fetch');
    if (listsComplete && /Unable to locate package|has no candidate/.test(download.errorOutput))
      return undefined;
    throw new Error(`apt-get failed: ${(listsComplete ? download : update).errorOutput}`);
  }
  await run(scratch, 'dpkg-deb', '-x', archive, 'package');
  const program = findProgram('nats-server', 'usr/sbin:usr/bin', join(scratch, 'package'));
  if (!program) throw new Error(`${archive} does not contain nats-server`);
  return program;
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(STEP_TIMEOUT_MS) }).catch(
    (cause: unknown) => {
      throw new Error(`${url} can't be reached`, { cause });
    },
  );
  if (!response.ok || !response.body) throw new Error(`${url} returned HTTP ${response.status}`);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body) {
    if ((bytes += chunk.length) > MAX_DOWNLOAD_BYTES) throw new Error(`${url} is too large`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Returns the program's path, after verifying the archive's checksum. */
export async function fetchRelease(
  scratch: string,
  { baseUrl, version }: Release,
): Promise<string> {
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const name = `nats-server-${version}-${process.platform}-${arch}`;
  const file = `${name}.tar.gz`;
  const sums = (await download(`${baseUrl}/${version}/SHA256SUMS`)).toString();
  const rows = sums.split('\n').map((row) => row.trim().split(/\s+\*?/));
  const expected = rows.find(([, listed]) => listed === file)?.[0];
  if (!expected) throw new Error(`the release's SHA256SUMS does not list ${file}`);
  const archive = await download(`${baseUrl}/${version}/${file}`);
  if (createHash('sha256').update(archive).digest('hex') !== expected) {
    throw new Error(`${file} does not match the release's SHA256SUMS`);
  }
  writeFileSync(join(scratch, file), archive);
  await run(scratch, 'tar', '-xzf', file, `${name}/nats-server`);
  return join(scratch, name, 'nats-server');
}

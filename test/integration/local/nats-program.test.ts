import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { fetchFromApt, fetchRelease } from '../../../src/local/nats-download.js';
import { findNatsServer, obtainNatsServer } from '../../../src/local/nats-program.js';
import { ownScratch } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';

const PROGRAM = '#!/bin/sh\necho stand-in\n';

function writeProgram(path) {
  mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
  writeFileSync(path, PROGRAM, { mode: 0o755 });
}

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

afterEach(() => void vi.unstubAllEnvs());

describe('nats-server', () => {
  it('is found by its setting first, and then on PATH', () => {
    const scratch = ownScratch();
    for (const name of ['bin/nats-server', 'chosen']) writeProgram(scratch.path(name));
    vi.stubEnv('PATH', scratch.path('bin'));
    expect(findNatsServer({})).toBe(scratch.path('bin/nats-server'));
    expect(findNatsServer({ 'nats.server': scratch.path('chosen') })).toBe(scratch.path('chosen'));
    expect(() => findNatsServer({ 'nats.server': scratch.path('none') })).toThrow(
      'not an executable file',
    );
  });

  it('is found in the system or the cache, and is an error when missing with nats.fetch off', async () => {
    const scratch = ownScratch();
    vi.stubEnv('PATH', scratch.user);
    vi.stubEnv('XDG_CACHE_HOME', scratch.directory);
    const system = findNatsServer({});
    const obtain = () =>
      obtainNatsServer({ 'nats.fetch': false }, expect.unreachable).catch(String);
    expect(await obtain()).toContain(system ?? 'nats.fetch is off');
    writeProgram(scratch.path('holdfast/nats-server'));
    expect(await obtain()).toBe(system ?? scratch.path('holdfast/nats-server'));
  });
});

describeWith(['tar'], 'the official release, from a local server', () => {
  const name = `nats-server-v9.9.9-${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

  async function fetchWith(sumsOf) {
    const scratch = ownScratch();
    writeProgram(scratch.path(name, 'nats-server'));
    const archive = execFileSync('tar', ['-cz', name], { cwd: scratch.directory });
    const files = {
      '/v9.9.9/SHA256SUMS': sumsOf(sha256(archive)),
      [`/v9.9.9/${name}.tar.gz`]: archive,
    };
    const server = createServer(({ url }, response) =>
      response.writeHead(files[url] ? 200 : 404).end(files[url]),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    return fetchRelease(scratch.user, {
      baseUrl: `http://127.0.0.1:${server.address().port}`,
      version: 'v9.9.9',
    });
  }

  it('is unpacked if it matches SHA256SUMS', async () => {
    const path = await fetchWith((sum) => `${'0'.repeat(64)}  other.zip\n${sum}  ${name}.tar.gz\n`);
    expect(execFileSync(path, { encoding: 'utf8' })).toBe('stand-in\n');
  });

  it('is rejected if it does not match, is not listed, or the list is missing', async () => {
    await expect(fetchWith(() => `${'0'.repeat(64)}  ${name}.tar.gz\n`)).rejects.toThrow(
      'does not match',
    );
    await expect(fetchWith((sum) => `${sum}  other.zip\n`)).rejects.toThrow('does not list');
    await expect(fetchWith(() => undefined)).rejects.toThrow('returned HTTP 404');
  });
});

describeWith(['apt-get', 'dpkg-deb'], "the system's package, from a local source", () => {
  function sourceWith(packageName) {
    const scratch = ownScratch();
    const control = `Package: ${packageName}\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n`;
    writeProgram(scratch.path('tree/usr/sbin/nats-server'));
    mkdirSync(scratch.path('tree/DEBIAN'));
    chmodSync(scratch.path('tree/DEBIAN'), 0o755);
    writeFileSync(scratch.path('tree/DEBIAN/control'), control);
    mkdirSync(scratch.path('source'));
    execFileSync('dpkg-deb', ['--build', scratch.path('tree'), scratch.path('source/p.deb')]);
    const archive = readFileSync(scratch.path('source/p.deb'));
    writeFileSync(
      scratch.path('source/Packages'),
      `${control}Filename: ./p.deb\nSize: ${archive.length}\nSHA256: ${sha256(archive)}\n`,
    );
    mkdirSync(scratch.path('etc/apt.conf.d'), { recursive: true });
    writeFileSync(
      scratch.path('etc/sources.list'),
      `deb [trusted=yes] copy:${scratch.path('source')} ./\n`,
    );
    writeFileSync(
      scratch.path('apt.conf'),
      `Dir::Etc "${scratch.path('etc')}"; Dir::State::status "/dev/null"; APT::Sandbox::User "root";`,
    );
    vi.stubEnv('APT_CONFIG', scratch.path('apt.conf'));
    return scratch;
  }

  it('is downloaded and unpacked in a private directory', async () => {
    expect(readFileSync(await fetchFromApt(sourceWith('nats-server').user), 'utf8')).toBe(PROGRAM);
  });

  it('is reported as absent only if the source lacks it, not if the source fails', async () => {
    expect(await fetchFromApt(sourceWith('something-else').user)).toBeUndefined();
    const broken = sourceWith('nats-server');
    writeFileSync(
      broken.path('etc/sources.list'),
      `deb [trusted=yes] copy:${broken.path('gone')} ./\n`,
    );
    await expect(fetchFromApt(broken.user)).rejects.toThrow('apt-get failed');
  });
});

import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, ownStack, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import {
  collect,
  EXIT,
  failsWith,
  INPUT,
  match,
  numbers,
  outputOf,
  textOf,
} from '../../support/sessions.js';
import { IN_TURNS, printInTurns } from '../../support/two-streams.js';

const stack = sharedStack();

describe('terminal.search', () => {
  it('returns lines as they were displayed, with their context and cursors for terminal.read', async () => {
    const session = await stack.sh(
      `seq 3; printf 'old\\ran \\033[31merr\\033[0mor é\\n'; seq 4 6; printf 'last Error'; read x`,
      { until: INPUT },
    );
    const [first, second] = await collect(
      session.search({ pattern: '(?i)error', regex: true, context: 2 }),
    );
    expect([first, second]).toMatchObject([
      { line: 'an error é', before: ['2', '3'], after: ['4', '5'] },
      { line: 'last Error', before: ['5', '6'], after: [] },
    ]);
    expect((await session.read({ cursor: first.cursor })).text).toMatch(/^an error é\n/);
    expect(
      await collect(session.search({ pattern: 'Error', from: second.cursor, context: 2 })),
    ).toEqual([second]);
    expect(await collect(session.search({ pattern: 'old' }))).toEqual([]);
  });

  it('pages through a large output, and misses and repeats nothing', async () => {
    const session = await stack.sh('seq 500000', { until: EXIT });
    const expected = numbers(500_000)
      .split('\n')
      .filter((line) => line.includes('777'));
    expect((await collect(session.search({ pattern: '777' }))).map(({ line }) => line)).toEqual(
      expected,
    );
    expect(await session.call('terminal.search', { pattern: '777', limit: 2 })).toMatchObject({
      matches: { length: 2 },
      nextFrom: numbers(1777, '\r\n').length,
    });
  });

  it('cuts a long line around its match, and searches stderr with pipes', async () => {
    const session = await stack.sh(
      `{ head -c 100000 /dev/zero | tr '\\0' x; printf needle; head -c 9000 /dev/zero | tr '\\0' y; echo; } >&2`,
      { pty: false, until: EXIT },
    );
    const [{ line }] = await collect(session.search({ pattern: 'needle', stream: 'stderr' }));
    expect(line).toBe(`${'x'.repeat(256)}needle${'y'.repeat(762)}`);
    await failsWith(session.call('terminal.search', { pattern: 'x', from: 1 }), 'cursor_gap');
  });
});

async function castOf(session, options) {
  const pages = await collect(session.recording(options));
  const [header, ...events] = pages
    .join('')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const printed = events
    .filter(([, code]) => code === 'o')
    .map(([, , text]) => text)
    .join('');
  return { pages: pages.length, header, events, printed };
}

describe('terminal.recording', () => {
  it('has the timing and the resizes, and neither queries nor halves of characters', async () => {
    const session = await stack.sh(
      `stty -echo; printf 'one\\303'; sleep 0.5; printf '\\251\\033[6ntwo'; read x; printf three; read x`,
      { rows: 10, cols: 40, until: INPUT, title: 'demo' },
    );
    await session.resize({ cols: 50 });
    await session.write({ enter: true, until: match('three') });
    const { header, events } = await castOf(session);
    expect(header).toMatchObject({
      version: 2,
      width: 40,
      height: 10,
      title: 'demo',
      timestamp: Math.floor(session.facts.createdAt / 1000),
    });
    expect(events.map(([, ...rest]) => rest)).toEqual([
      ['o', 'one'],
      ['o', 'étwo'],
      ['r', '50x10'],
      ['o', 'three'],
    ]);
    const times = events.map(([time]) => time);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
    expect(times[1]).toBeGreaterThanOrEqual(0.5);
  });

  it('comes in pages that join to the whole output', async () => {
    const session = await stack.sh(`seq -f '\x1b[1m"漢 %g\x1b[0m' 150000`, { until: EXIT });
    const { pages, printed } = await castOf(session);
    expect([pages > 3, printed === String(await outputOf(session))]).toEqual([true, true]);
  });

  it('reports evicted output as a gap, as a search does', async () => {
    const small = await ownStack({ settings: { LIMITS_SESSION_OUTPUT: '64KiB' } });
    const session = await small.sh('seq 100000', { until: EXIT });
    const gaps = [];
    const onGap = (gap) => gaps.push(gap);
    expect((await castOf(session, { onGap })).printed).toBe(
      numbers(100_000, '\r\n').slice(-65_536),
    );
    expect(
      await collect(session.search({ pattern: '^(1|100000)$', regex: true }, { onGap })),
    ).toMatchObject([{ line: '100000' }]);
    expect(gaps).toEqual(Array(2).fill({ start: 0, end: session.facts.retainedFrom }));
  });
});

describe('a session with pipes', () => {
  it('is searched and recorded with stdout and stderr in order', async () => {
    const printed = ['e0 x', 'o1', 'o2 x', 'e3 x', 'e4', 'o5 x'];
    const session = await stack.sh(IN_TURNS, { pty: false });
    await printInTurns(session, ...printed);
    const search = { pattern: 'x', stream: 'both', context: 1 };
    const matches = await collect(session.search(search));
    expect(matches).toMatchObject([
      { line: 'e0 x', stream: 'stderr', span: { start: 3, end: 4 }, before: [], after: ['o1'] },
      { line: 'o2 x', stream: 'stdout', cursor: 3, before: ['o1'], after: ['e3 x'] },
      { line: 'e3 x', stream: 'stderr', cursor: 5, position: { stdout: 8, stderr: 5 } },
      { line: 'o5 x', stream: 'stdout', before: ['e4'] },
    ]);
    expect(await collect(session.search({ pattern: 'o5' }))).toEqual([{ line: 'o5 x', cursor: 8 }]);
    const { nextFrom: from, nextStderrFrom: stderrFrom } = await session.call('terminal.search', {
      ...search,
      limit: 2,
    });
    expect(await collect(session.search({ ...search, from, stderrFrom }))).toEqual(
      matches.slice(2),
    );
    const cli = await holdfast(stack.scratch, [
      'search',
      session.id,
      '-i',
      'X',
      '--nats',
      stack.nats.url,
    ]);
    expect(cli.stdout).toBe('stderr 0: e0 x\n3: o2 x\nstderr 5: e3 x\n8: o5 x\n');

    const recorded = async (part) => (await castOf(session, { stream: 'both', ...part })).printed;
    expect(await recorded()).toBe(`${printed.join('\r\n')}\r\n`);
    expect(await recorded({ from: matches[1].position, to: matches[3].position })).toBe(
      'o2 x\r\ne3 x\r\ne4\r\n',
    );
    expect((await castOf(session)).printed).toBe('o1\r\no2 x\r\no5 x\r\n');
  });
});

describeWith(['asciinema'], 'asciinema', () => {
  it('plays a recording', async () => {
    const shell = await stack.shell();
    await shell.exec("printf '\\033[32m漢字\\033[0m\\n'; sleep 0.2");
    await shell.resize({ rows: 30 });
    await shell.exec('echo $((6 * 7))');
    const { stdout, status } = await holdfast(stack.scratch, [
      'record',
      shell.id,
      '--nats',
      stack.nats.url,
    ]);
    expect([status, stdout.includes('holdfast=')]).toEqual([0, false]);
    writeFileSync(stack.scratch.path('shell.cast'), stdout);
    const player = await stack.client.start({
      argv: ['asciinema', 'play', stack.scratch.path('shell.cast')],
    });
    expect(await player.wait(EXIT)).toEqual({ kind: 'exited', exitCode: 0 });
    expect(await textOf(player)).toMatch(/^漢字\n[^]*^42\n/m);
  });
});

import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { EXIT, failsWith, numbers, seen } from '../../support/sessions.js';

const stack = sharedStack({ settings: { LIMITS_SESSION_OUTPUT: '64KiB', LIMITS_READ: '16KiB' } });

describe('terminal.read', () => {
  it('returns whole lines and the unfinished line separately, and consumes nothing', async () => {
    const session = await stack.sh(`printf '\\033[1mone\\033[0m\\nName: '; read x`);
    await seen(session, 'Name: ');
    expect(session.facts.unread).toEqual({ start: 0, end: 19 });
    const page = {
      text: 'one\n',
      partial: 'Name: ',
      range: { start: 0, end: 13 },
      session: { unread: null },
    };
    expect(await session.read()).toMatchObject(page);
    expect(await session.read()).toMatchObject(page);
    expect(String((await session.read({ format: 'raw', cursor: 4, maxBytes: 3 })).data)).toBe(
      'one',
    );
    await session.close();
    expect(await session.read({ cursor: 13 })).toMatchObject({
      text: 'Name: ',
      partial: '',
      range: { end: 19 },
    });
  });

  it('returns the last lines, as far as the cursor and the page allow', async () => {
    const session = await stack.sh('seq 100', { until: EXIT });
    expect((await session.read({ tailLines: 3 })).text).toBe('98\n99\n100\n');
    expect((await session.read({ tailLines: 500 })).text).toBe(numbers(100));
    expect((await session.read({ tailLines: 500, maxBytes: 11 })).text).toBe('99\n100\n');
    expect((await session.read({ tailLines: 3, cursor: session.facts.cursor - 5 })).text).toBe(
      '100\n',
    );
    expect(String((await session.read({ tailLines: 1, format: 'raw' })).data)).toBe('100\r\n');
  });

  it('waits for output only while there is none to return', async () => {
    const session = await stack.sh('read x; echo late; read x', { pty: false });
    expect((await session.read({ waitMs: 50 })).range).toEqual({ start: 0, end: 0 });
    const waiting = session.read({ waitMs: 60_000 });
    await session.write('\n');
    expect((await waiting).text).toBe('late\n');
    const atEnd = session.read({ cursor: 5, waitMs: 60_000 });
    await session.write('\n');
    expect(await atEnd).toMatchObject({ text: '', session: { lifecycle: 'exited' } });
  });

  it('keeps exactly the limit, reports the rest as a gap, and caps the size of a page', async () => {
    const session = await stack.sh('seq 100000', { pty: false, until: EXIT });
    const all = numbers(100_000);
    const retainedFrom = all.length - 65_536;
    expect(session.facts).toMatchObject({ cursor: all.length, retainedFrom });
    const page = await session.read({ cursor: 10, format: 'raw', maxBytes: 1e6 });
    expect(page).toMatchObject({
      gap: { start: 10, end: retainedFrom },
      range: { start: retainedFrom },
    });
    expect(String(page.data)).toBe(all.slice(retainedFrom, retainedFrom + 16_384));
    expect((await session.read({ cursor: retainedFrom })).gap).toBeUndefined();
  });

  it('pauses the program instead of evicting past a cursor, until the hold expires', async () => {
    const session = await stack.sh('echo ready; read x; seq 100000');
    await session.read({ holdMs: 60_000 });
    await session.write({ enter: true, until: [EXIT, { kind: 'quiet', durationMs: 500 }] });
    expect(session.facts).toMatchObject({ lifecycle: 'running', retainedFrom: 0 });
    await session.read({ holdMs: 50 });
    expect((await session.wait(EXIT)).kind).toBe('exited');
  });

  it('does not begin its text inside a character after a gap', async () => {
    const session = await stack.sh(`yes 漢 | tr -d '\\n' | head -c 90000`, {
      pty: false,
      until: EXIT,
    });
    expect(session.facts.retainedFrom % 3).not.toBe(0);
    expect((await session.read()).text).toMatch(/^漢+$/);
  });

  it("rejects a cursor past the end, and a terminal's stderr", async () => {
    const session = await stack.sh('echo a', { until: EXIT });
    await failsWith(session.read({ cursor: 4 }), 'cursor_gap', 'ends at 3');
    await failsWith(session.wait(EXIT, { from: 4 }), 'cursor_gap');
    await failsWith(session.read({ stream: 'stderr' }), 'unsupported');
  });
});

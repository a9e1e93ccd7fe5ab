import { describe, expect, it } from 'vitest';
import { inferSessions, parsePs, splitCommand } from '../../../src/system/platform/ps.js';

describe('parsing the output of ps', () => {
  // In the format that macOS's ps prints.
  const table = (hour) => `\
    1     0     1    0 Ss   ??       Sun Mar  1 ${hour}:00:00 2026     /sbin/launchd
  500     1   499    0 S    ??       Sun Mar  1 ${hour}:00:10 2026     hf-keeper     
  501   500   501  502 Is   ttys003  Sun Mar  1 ${hour}:00:11 2026     /bin/bash --rcfile /Users/a b/shellrc -i
  502   501   502  502 R+   ttys003  Sun Mar  1 ${hour}:01:00 2026     make
  503     1   503  502 SN   ttys003  Sun Mar  1 ${hour}:01:01 2026     (sleep)
  601     1   600    0 Z    ??       Sun Mar  1 ${hour}:02:00 2026     <defunct>
`;

  it("reads macOS's table, and finds sessions in it without their ids", () => {
    const { rows } = parsePs(table('09'));
    expect(rows[1].command).toBe('hf-keeper');
    expect(rows[2]).toMatchObject({ name: 'bash', state: 'S', foreground: 502, startTicks: 1100 });
    expect(splitCommand(rows[2].command)).toEqual([
      ...['/bin/bash', '--rcfile', '/Users/a b/shellrc', '-i'],
    ]);
    expect(rows.filter(({ zombie }) => zombie).map(({ pid }) => pid)).toEqual([601]);
    expect([...inferSessions(rows).values()]).toEqual([1, 499, 501, 501, 501, 600]);
  });

  it('returns the same start times after a clock change has shifted every date', () => {
    expect(parsePs(table('03')).rows).toEqual(parsePs(table('09')).rows);
  });
});

// Turns git's patch for one path into rows, and names what its headers say.
import { rowsOfDiff } from '../components/code-rows.js';
import { MAX_LINES, type FileText } from './decode-file.js';

const NOTES: [RegExp, string][] = [
  [/^(?:new (?:file )?mode|deleted file mode|index \S+) 120000$/m, 'Symbolic link'],
  [/^(?:new (?:file )?mode|deleted file mode|index \S+) 160000$/m, 'Submodule'],
  [/^new (?:file )?mode 100755$/m, 'Executable'],
  [/^old mode 100755$/m, 'No longer executable'],
];

/** If any line ends otherwise, each CR stays in view, since the line ends may be what changed. */
function hasOnlyCrlf(hunks: string): boolean {
  // A last line with no line end is followed by git's remark, which starts with a backslash.
  return hunks.includes('\r\n') && !/\n[-+ ][^\n]*(?<!\r)\n(?!\\)|\r\n\\/.test(hunks);
}

/**
 * A file that became a link has two sections under one title. A file that became a directory is
 * followed by that directory's files, which are left out.
 */
export function parsePatch(patch: string, isCut = false): FileText {
  const titleOf = (section: string): string => section.slice(0, section.indexOf('\n'));
  const sections = patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter((section) => titleOf(section) === titleOf(patch))
    .map((section) => {
      const start = section.indexOf('\n@@') + 1 || section.length;
      return { header: section.slice(0, start), hunks: section.slice(start) };
    });
  const headers = sections.map(({ header }) => header).join('');
  const hunks = sections.map((section) => section.hunks).join('');
  const lines = hunks ? hunks.replace(/\n$/, '').split('\n', MAX_LINES + 1) : [];
  const isAllCrlf = hasOnlyCrlf(hunks);
  const shown = lines.slice(0, MAX_LINES);
  return {
    rows: rowsOfDiff(isAllCrlf ? shown.map((line) => line.replace(/\r$/, '')) : shown),
    continues: isCut || lines.length > MAX_LINES,
    notes: [
      ...NOTES.flatMap(([pattern, note]) => (pattern.test(headers) ? note : [])),
      ...(isAllCrlf ? ['CRLF'] : []),
    ],
  };
}

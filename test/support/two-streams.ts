// Produces stdout and stderr output in a known order.

/** Echoes each line of stdin, to stderr if the line begins with "e". */
export const IN_TURNS = 'while read x; do case $x in e*) echo $x >&2;; *) echo $x;; esac; done';

/** Prints each line only after the previous one has been stored. */
export async function printInTurns(session, ...lines) {
  for (const line of lines) {
    const { cursor, stderrCursor } = await session.refresh();
    await session.write(`${line}\n`);
    await session.read({ stream: 'both', cursor, stderrCursor, waitMs: 60_000 });
  }
}

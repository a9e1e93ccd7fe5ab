// A program with pipes whose two streams have a certain order.

/** Repeats each line of its input, on stderr if it begins with an e. */
export const IN_TURNS = 'while read x; do case $x in e*) echo $x >&2;; *) echo $x;; esac; done';

/** Each line is printed once the one before it has been stored. */
export async function printInTurns(session, ...lines) {
  for (const line of lines) {
    const { cursor, stderrCursor } = await session.refresh();
    await session.write(`${line}\n`);
    await session.read({ stream: 'both', cursor, stderrCursor, waitMs: 60_000 });
  }
}

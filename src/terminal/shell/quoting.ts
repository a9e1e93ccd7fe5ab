// Text in forms that a shell does not act on.

export function posixQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

export function fishQuote(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

/** A `printf` format of plain ASCII that prints the text. In single quotes it can even be typed. */
export function printfFormat(text: string): string {
  return Buffer.from(text)
    .toString('latin1')
    .replace(
      /^-|[^\w +,./:=@-]/g,
      (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`,
    );
}

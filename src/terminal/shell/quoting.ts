// Quotes text so that a shell does not interpret it.

export function posixQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

export function fishQuote(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

/**
 * A plain ASCII `printf` format that prints the text. In single quotes it is safe to type into a
 * line editor.
 */
export function printfFormat(text: string): string {
  return Buffer.from(text)
    .toString('latin1')
    .replace(
      /^-|[^\w +,./:=@-]/g,
      (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`,
    );
}

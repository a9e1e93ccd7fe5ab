// Keeps callers' text from acting on the terminal that shows it.

/** Control characters, and those that reverse the direction of text, become visible escapes. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/** It keeps its lines and tabs, and can't otherwise act on a terminal. */
export function printableText(text: string): string {
  return text.replace(/\r(?=\n)/g, '').replace(/[^\n\t]+/g, printable);
}

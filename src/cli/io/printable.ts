// Escapes untrusted text so that it cannot control the terminal that shows it.

/** Replaces control characters and text-direction overrides with visible escapes. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/** Like `printable`, but keeps line feeds and tabs. */
export function printableText(text: string): string {
  return text.replace(/\r(?=\n)/g, '').replace(/[^\n\t]+/g, printable);
}

// Saves bytes as a file. The blob never gets a media type that a browser would render.

export function download(name: string, parts: (string | Uint8Array)[]): void {
  const bytes = parts.map((part) => (typeof part === 'string' ? part : new Uint8Array(part)));
  const href = URL.createObjectURL(new Blob(bytes, { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

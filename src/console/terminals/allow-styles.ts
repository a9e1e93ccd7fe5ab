// Lets xterm.js work under the page's Content Security Policy. It writes style elements and style
// attributes, and has no option for a nonce. These two patches apply only to elements made by
// script, so injected markup gains nothing.

export function allowTerminalStyles(): void {
  const nonce = document.querySelector<HTMLElement>('meta[name=style-nonce]')?.nonce ?? '';
  const create = document.createElement.bind(document);
  document.createElement = (tag: string, options?: ElementCreationOptions): never => {
    const element = create(tag, options);
    if (tag === 'style') element.nonce = nonce;
    // The cast lets one signature stand for all the overloads.
    return element as never;
  };
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === 'style') this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
}

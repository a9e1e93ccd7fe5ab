// xterm.js writes style elements and style attributes, and has no option for a page whose policy
// forbids them. These two changes let its own through, and no markup gains by them.

export function allowTerminalStyles(): void {
  const nonce = document.querySelector<HTMLElement>('meta[name=style-nonce]')?.nonce ?? '';
  const create = document.createElement.bind(document);
  document.createElement = (tag: string, options?: ElementCreationOptions): never => {
    const element = create(tag, options);
    if (tag === 'style') element.nonce = nonce;
    // One signature stands for all the overloads.
    return element as never;
  };
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === 'style') this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
}

// Plain MessagePack that any language can read: no extension types, and absent fields omitted.
import { Packr } from 'msgpackr/pack';
import { Unpackr } from 'msgpackr/unpack';

// `skipValues` is documented, but missing from the library's types.
const packOptions = { useRecords: false, variableMapSize: true, skipValues: [undefined] };
const packr = new Packr(packOptions);
const unpackr = new Unpackr({ useRecords: false, mapsAsObjects: true, int64AsType: 'number' });

const MAX_DEPTH = 32;

export function pack(value: unknown): Uint8Array {
  return packr.pack(value);
}

/** Only for bytes that Holdfast wrote. Check untrusted bytes with `checkPlainMsgpack` first. */
export function unpack(bytes: Uint8Array): unknown {
  return unpackr.unpack(bytes);
}

/**
 * Throws unless `bytes` is exactly one value, with no extension types and no deep nesting. The
 * library trusts declared lengths and runs its own extensions, which a five-byte input can abuse.
 */
export function checkPlainMsgpack(bytes: Uint8Array): void {
  let at = 0;
  const uint = (size: number): number => {
    if (at + size > bytes.length) throw new Error('it ends early');
    let value = 0;
    for (const end = at + size; at < end; at++) value = value * 256 + (bytes[at] ?? 0);
    return value;
  };
  const skip = (size: number): void => void (at += size);
  const values = (count: number, depth: number): void => {
    if (depth > MAX_DEPTH) throw new Error('it is nested too deeply');
    for (; count > 0; count--) {
      const tag = uint(1);
      // The tags are the MessagePack spec's. A fixint, nil or boolean has nothing after its tag.
      if (tag < 0x80 || tag >= 0xe0 || tag === 0xc0 || tag === 0xc2 || tag === 0xc3) continue;
      // In order: fixmap, fixarray, fixstr, bin, float, int, str, array and map. The first three hold
      // their length in the tag. In the others, each next tag doubles the size of the value or length.
      if (tag < 0x90) values(2 * (tag & 0x0f), depth + 1);
      else if (tag < 0xa0) values(tag & 0x0f, depth + 1);
      else if (tag < 0xc0) skip(tag & 0x1f);
      else if (tag >= 0xc4 && tag <= 0xc6) skip(uint(1 << (tag - 0xc4)));
      else if (tag === 0xca || tag === 0xcb) skip(4 << (tag - 0xca));
      else if (tag >= 0xcc && tag <= 0xd3) skip(1 << (tag & 3));
      else if (tag >= 0xd9 && tag <= 0xdb) skip(uint(1 << (tag - 0xd9)));
      else if (tag === 0xdc || tag === 0xdd) values(uint(2 << (tag - 0xdc)), depth + 1);
      else if (tag === 0xde || tag === 0xdf) values(2 * uint(2 << (tag - 0xde)), depth + 1);
      else throw new Error('it uses an extension type');
    }
  };
  values(1, 0);
  if (at !== bytes.length) throw new Error(at > bytes.length ? 'it ends early' : 'bytes follow it');
}

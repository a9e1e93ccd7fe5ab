import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decodeParams, encode, encodingOf } from '../../../src/protocol/codec.js';
import { HoldfastError } from '../../../src/protocol/errors.js';
import { METHODS } from '../../../src/protocol/methods.js';
import { checkPlainMsgpack, pack } from '../../../src/protocol/msgpack.js';
import { parseCall } from '../../../src/protocol/parse-call.js';
import { RUNS } from '../../support/seed.js';

const hex = (text) => Buffer.from(text, 'hex');

describe('a request body', () => {
  it('round-trips in both encodings, without MessagePack extensions', () => {
    const params = fc.dictionary(
      fc.string().filter((key) => key !== '__proto__'),
      fc.jsonValue({ maxDepth: 3 }),
    );
    fc.assert(
      fc.property(params, fc.constantFrom('json', 'msgpack'), (given, encoding) => {
        const value = JSON.parse(JSON.stringify(given).replaceAll('__proto__', 'x'));
        const body = encode(value, encoding);
        expect([encodingOf(body), decodeParams(body)]).toEqual([encoding, value]);
      }),
    );
  });

  it('encodes bytes as bin or base64, and omits absent fields', () => {
    const value = { data: new Uint8Array([0, 255]), gap: undefined };
    expect(Buffer.from(encode(value, 'msgpack')).toString('hex')).toBe('81a464617461c40200ff');
    expect(
      Buffer.from(encode({ ...value, data: Buffer.from(value.data) }, 'json')).toString(),
    ).toBe('{"data":"AP8="}');
    expect(() =>
      checkPlainMsgpack(pack({ at: Date.now(), list: [{ a: 1 }, { a: 2 }] })),
    ).not.toThrow();
  });

  it.each([
    ['a huge declared array', '81a161ddffffffff', 'ends early'],
    ['a huge declared string', '81a161dbffffffff', 'ends early'],
    ['an extension', '81a161d40000', 'extension'],
    ['a record definition', 'd47240', 'extension'],
    ['deep nesting', `81a161${'91'.repeat(50_000)}01`, 'nested too deeply'],
    ['a second value', '8080', 'bytes follow it'],
    ['a list', '9101', 'one object'],
  ])('with %s is rejected', (_, bytes, cause) => {
    expect(() => decodeParams(hex(bytes))).toThrow(cause);
  });

  it('is not quoted in its error, since it may hold typed input', () => {
    expect(() => decodeParams(Buffer.from('{"text": hunter2}'))).toThrow(
      /^(?!.*hunter2).*not valid JSON/s,
    );
  });

  it('parses to a call or fails with invalid_request, for any content and any method', () => {
    const names = Object.values(METHODS).flatMap(({ params }) => Object.keys(params.shape));
    const json = fc.dictionary(fc.constantFrom(...names), fc.jsonValue({ maxDepth: 3 }), {
      maxKeys: 3,
    });
    const body = fc.oneof(
      fc.uint8Array(),
      json.map((value) => Buffer.from(JSON.stringify(value))),
      json.map(pack),
    );
    fc.assert(
      fc.property(fc.constantFrom(...Object.keys(METHODS)), body, (method, bytes) => {
        try {
          expect(parseCall(method, bytes).method).toBe(method);
        } catch (error) {
          expect(error).toBeInstanceOf(HoldfastError);
          expect(error.code).toBe('invalid_request');
        }
      }),
      { numRuns: RUNS * 8 },
    );
  });
});

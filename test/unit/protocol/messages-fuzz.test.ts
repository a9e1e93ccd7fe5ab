// Property tests for the parsers of untrusted messages: MessagePack, keeper frames, subjects, rules
// and ACP.
import { EventEmitter } from 'node:events';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  initialized,
  settings,
  toolCall,
  update as anyUpdate,
} from '../../../src/agent/acp/messages.js';
import { mergeTool, readToolReport } from '../../../src/agent/acp/tool-report.js';
import { LineReader } from '../../../src/agent/process/line-reader.js';
import { receiveFrames, sendFrame } from '../../../src/keeper/wire.js';
import { decodeParams } from '../../../src/protocol/codec.js';
import { checkPlainMsgpack, pack, unpack } from '../../../src/protocol/msgpack.js';
import { parseRule } from '../../../src/protocol/permission-rule.js';
import {
  isOwnReplySubject,
  parseCommandSubject,
  subjects,
} from '../../../src/protocol/subjects.js';
import { anyText, chunkSizes, cut, joined, logOf, mutated } from '../../support/fuzz-inputs.js';

describe('MessagePack', () => {
  const leaf = fc.oneof(
    ...[anyText, fc.maxSafeInteger(), fc.integer(), fc.double(), fc.bigInt(0n, 1n << 60n)],
    ...[fc.boolean(), fc.uint8Array(), fc.nat(300).map((length) => 'x'.repeat(length))],
  );
  const packed = fc
    .dictionary(fc.string(), fc.oneof(leaf, fc.array(leaf, { maxLength: 18, size: 'max' })), {
      maxKeys: 3,
    })
    .map((value) => Buffer.from(pack(value)));

  it('passes the check when complete, and fails it when truncated', () =>
    fc.assert(
      fc.property(packed, fc.nat(), (bytes, place) => {
        checkPlainMsgpack(bytes);
        expect(() => checkPlainMsgpack(bytes.subarray(0, place % bytes.length))).toThrow(
          'ends early',
        );
      }),
    ));

  it('either decodes fully or fails with invalid_request when corrupted', () =>
    fc.assert(
      fc.property(mutated(packed, 1), (bytes) => {
        try {
          decodeParams(bytes);
        } catch (error) {
          return void expect(error.code).toBe('invalid_request');
        }
        if (bytes[0] >= 0x80 && bytes[0] < 0xe0) unpack(bytes);
      }),
    ));
});

describe("a keeper's frames", () => {
  it('are reassembled from any chunking, up to the first invalid frame', () => {
    const frames = fc.array(fc.record({ id: fc.nat(), text: anyText }, { noNullPrototype: true }));
    const bad = fc.constantFrom(
      '',
      '00000000',
      '0000000101',
      '00000001c0',
      '0000000181',
      'ffffffff',
    );
    fc.assert(
      fc.property(frames, bad, chunkSizes, (sent, hex, sizes) => {
        const [written, received] = [[], []];
        const socket = Object.assign(new EventEmitter(), {
          destroyed: false,
          write: (bytes) => written.push(bytes),
          destroy: () => (socket.destroyed = true),
        });
        for (const frame of sent) sendFrame(socket, frame);
        socket.write(Buffer.from(hex, 'hex'));
        if (hex) sendFrame(socket, { late: true });
        receiveFrames(socket, (frame) => received.push(frame));
        for (const chunk of cut(Buffer.concat(written), sizes))
          if (!socket.destroyed) socket.emit('data', chunk);
        expect([received, socket.destroyed]).toEqual([sent, hex !== '']);
      }),
    );
  });
});

describe('a subject', () => {
  it('round-trips its owner and method, and inboxes never overlap between owners', () => {
    const name = fc.stringMatching(/^[ab_-]{1,3}$/);
    fc.assert(
      fc.property(
        name,
        name,
        fc.stringMatching(/^[a-z]+(?:\.[a-z]+){0,2}$/),
        (owner, more, method) => {
          expect(parseCommandSubject(subjects.command(owner, 'any', method))).toEqual({
            owner,
            method,
          });
          expect(parseCommandSubject(subjects.command(`${owner}*`, 'any', method))).toBeUndefined();
          const isOwn = (other) => isOwnReplySubject(`${subjects.inbox(other)}.${method}`, owner);
          expect([isOwn(owner), isOwn(owner + more)]).toEqual([true, false]);
        },
      ),
    );
  });
});

describe('a permission rule', () => {
  it('is either parsed completely or rejected', () => {
    const inside = joined(fc.constantFrom('git', 'A.b', ...' *;|"\')\n', '$('), 4);
    const rules = fc
      .tuple(fc.constantFrom(['Bash(', ')'], ['WebFetch(domain:', ')'], ['mcp__', '']), inside)
      .map(([[open, close], text]) => open + text + close);
    fc.assert(
      fc.property(fc.oneof(rules, mutated(rules).map(String)), (text) => {
        const rule = parseRule(text);
        if (rule?.kind === 'domain')
          expect(text.toLowerCase()).toBe(`webfetch(domain:${rule.host})`);
        if (rule?.kind === 'tool' && rule.name !== text) expect(text).toMatch(/^Bash\(\s*\*\s*\)$/);
        if (rule?.kind !== 'shell') return;
        expect(text.slice(5, -1).trim()).toBe(rule.pattern);
        if (!/["']/.test(text)) expect(text).not.toMatch(/[;|\n]|\$\(/);
      }),
    );
  });
});

describe("an agent's output", () => {
  it('yields the same lines for any chunking, up to a line that is too long', () =>
    fc.assert(
      fc.property(
        fc.array(anyText),
        chunkSizes,
        chunkSizes,
        fc.nat(100),
        (texts, writes, reads, most) => {
          const whole = texts.map((text) => `${text}\n`).join('');
          const expected = [];
          let end = 0;
          for (const text of whole.split('\n').slice(0, -1)) {
            const size = Buffer.byteLength(text) + 1;
            expected.push(size > most ? 'too_long' : { text, end: (end += size) });
            if (size > most) break;
          }
          const log = { ...logOf(Buffer.from(whole), reads), end: 0 };
          const reader = new LineReader(log, 0, most);
          const lines = [];
          for (const { length } of cut(Buffer.from(whole), writes)) {
            log.end += length;
            for (let line; lines.at(-1) !== 'too_long' && (line = reader.next());) lines.push(line);
          }
          expect(lines).toEqual(expected);
        },
      ),
    ));

  const key = fc.constantFrom(
    'command',
    'path',
    'url',
    'content',
    'text',
    'oldText',
    'options',
    'value',
    'id',
    'metadata',
    'toString',
  );
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 1, true, '', 'a', 'a b\n'),
      fc.array(tie('json'), { maxLength: 2 }),
      fc.dictionary(key, tie('json'), { maxKeys: 2, noNullPrototype: true }),
    ),
  }));
  const fields = (...names) =>
    fc.record(Object.fromEntries(names.map((name) => [name, json])), { requiredKeys: [] });

  function subjectIn(given) {
    const call = toolCall.parse({ ...given, toolCallId: 'call' });
    return mergeTool(undefined, readToolReport({ ...call, kind: 'edit' }));
  }

  it('yields a tool call that the policy can check, whatever its other fields contain', () =>
    fc.assert(
      fc.property(
        fields('name', 'title', 'kind', 'status', 'content', 'locations', 'rawOutput', '_meta'),
        fc.oneof(json, fc.record({ command: fc.array(json, { maxLength: 3 }), path: json })),
        (others, rawInput) => {
          const { command = '', url = '', paths = [] } = subjectIn({ ...others, rawInput });
          expect([command, url, ...paths].filter((each) => typeof each !== 'string')).toEqual([]);
          if (rawInput?.path === 'a') expect(paths).toContain('a');
        },
      ),
    ));

  it('may contain an object as a word of a command', () =>
    expect(subjectIn({ rawInput: { command: ['rm', { toString: 0 }] } }).command).toMatch(
      /^'rm' /,
    ));

  it('treats a malformed optional field as absent', () =>
    fc.assert(
      fc.property(json, json, fields('messageId', '_meta'), (one, options, optional) => {
        initialized.parse({ protocolVersion: 1, agentCapabilities: { promptCapabilities: one } });
        const configOptions = [one, { id: 'kept', currentValue: 'a', options: [options] }];
        expect(settings.parse({ modes: one, configOptions }).configOptions.at(-1).id).toBe('kept');
        const update = {
          ...optional,
          sessionUpdate: 'agent_message_chunk',
          content: { text: 'a' },
        };
        expect(anyUpdate.parse(update).content[0].text).toBe('a');
      }),
    ));
});

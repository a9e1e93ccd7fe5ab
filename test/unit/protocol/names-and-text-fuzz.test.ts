// Property tests for text that others control: process names, page tokens and exported Markdown.
import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import Markdown from 'react-markdown';
import { describe, expect, it, onTestFinished } from 'vitest';
import { markdownOf } from '../../../src/cli/conversation/markdown.js';
import { pageAfter, SessionIndex } from '../../../src/supervisor/index/session-index.js';
import { readStat } from '../../../src/system/process-identity.js';
import { FEWER, joined, mutated } from '../../support/fuzz-inputs.js';

describe("a process's line in /proc", () => {
  it('parses to the same fields for any process name', () => {
    const original = readFileSync('/proc/self/comm', 'utf8').trimEnd();
    onTestFinished(() => writeFileSync('/proc/self/comm', original));
    const { group, session, startTicks } = readStat(process.pid);
    const facts = { parent: process.ppid, group, session, startTicks, zombie: false };
    fc.assert(
      fc.property(joined(fc.constantFrom(...'() \n1é', ') Z'), 4), (rest) => {
        const name = `a${rest}`;
        writeFileSync('/proc/self/comm', name);
        expect(readStat(process.pid)).toMatchObject({ ...facts, name });
      }),
    );
  });
});

describe("a list's page token", () => {
  it('is accepted only in the format that Holdfast produces', () => {
    const place = fc.record({
      createdAt: fc.nat(),
      sessionId: fc.stringMatching(/^term_[0-9a-f]{32}$/),
    });
    const list = (page) => new SessionIndex().list('ann', { page }, 1);
    fc.assert(
      fc.property(mutated(place.map(pageAfter)).map(String), (page) => {
        if (/^\d+-term_[0-9a-f]{32}$/.test(page)) expect(list(page)).toEqual([]);
        else expect(() => list(page)).toThrow('nextPage');
      }),
    );
  });
});

describe("an export's Markdown", () => {
  it("keeps a tool's title and output inside their line and code fence", () => {
    const text = joined(
      fc.constantFrom('```', '~~~', '\n', '\n', '# ', '<b>', '[a](b)', '![a](b)', ...'`*_\\\r a'),
      12,
    );
    fc.assert(
      fc.property(text, text, (title, printed) => {
        const item = {
          type: 'tool_call',
          toolName: 'sh',
          status: 'failed',
          title,
          text: `a${printed}`,
        };
        const html = renderToStaticMarkup(createElement(Markdown, null, markdownOf(item)));
        expect(html.replace(/[^<>]*(<[^>]*>)[^<>]*/g, '$1')).toBe(
          '<p><strong></strong></p><pre><code></code></pre>',
        );
      }),
      FEWER,
    );
  });
});

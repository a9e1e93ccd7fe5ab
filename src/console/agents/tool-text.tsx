// A tool's input and output, laid out for a person: a command as a command, and an edit as a diff.
import { Fragment, useMemo, type ReactNode } from 'react';
import { Code, Diff, diffLines } from '../parts/code.js';
import { plain, visible } from '../parts/format.js';

const GIST_FIELD =
  /"(?:command|file_?[pP]ath|absolute_path|path|pattern|url|query)":("(?:[^"\\]|\\.)*")/;

/** How Holdfast gives an edit: all the text before, and then all after. */
const EDIT = /^--- (.*)\n\+\+\+ \1\n((?:-.*\n)*)((?:\+.*\n)*)/gm;

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // It is only the start of the input.
    return undefined;
  }
}

/** What the tool is used on, in a line. */
export function gistOf(input = ''): string | undefined {
  const value = parsed(GIST_FIELD.exec(input)?.[1] ?? '');
  return typeof value === 'string' ? visible(value) : undefined;
}

export function isEdit(output = ''): boolean {
  return /^--- (.*)\n\+\+\+ \1\n/.test(output);
}

function Change({ before, after }: { before: string; after: string }): ReactNode {
  return <Diff lines={useMemo(() => diffLines(before, after), [before, after])} />;
}

/** Every field is shown, since a person may be approving it. */
export function ToolInput({ input }: { input: string }): ReactNode {
  const value = parsed(input);
  if (!value || typeof value !== 'object' || Array.isArray(value))
    return <Code>{visible(input)}</Code>;
  const fields = new Map<string, unknown>(Object.entries(value));
  const take = (...names: string[]): string[] | undefined => {
    const texts = names.map((name) => fields.get(name));
    if (!texts.every((text) => typeof text === 'string')) return undefined;
    for (const name of names) fields.delete(name);
    return texts;
  };
  const [command] = take('command') ?? [];
  const [before, after] = take('old_string', 'new_string') ??
    take('oldString', 'newString') ?? ['', ...(take('content') ?? [])];
  return (
    <>
      {command !== undefined && (
        <Code>
          <span className="sigil" aria-hidden>
            ${' '}
          </span>
          {visible(command)}
        </Code>
      )}
      {fields.size > 0 && (
        <dl className="facts mono" tabIndex={0}>
          {[...fields].map(([name, each]) => (
            <Fragment key={name}>
              <dt>{visible(name)}</dt>
              <dd>{visible(typeof each === 'string' ? each : JSON.stringify(each))}</dd>
            </Fragment>
          ))}
        </dl>
      )}
      {after !== undefined && <Change before={before ?? ''} after={after} />}
    </>
  );
}

export function ToolOutput({ output }: { output: string }): ReactNode {
  if (!isEdit(output)) return <Code>{plain(output).trimEnd()}</Code>;
  const unmarked = (lines = ''): string => lines.replace(/^./gm, '');
  const edits = [...output.matchAll(EDIT)];
  const rest = output.replace(EDIT, '').trim();
  return (
    <>
      {edits.map(([, path, before, after], index) => (
        <Fragment key={index}>
          {edits.length > 1 && <code>{path}</code>}
          <Change before={unmarked(before)} after={unmarked(after)} />
        </Fragment>
      ))}
      {rest && <Code>{plain(rest)}</Code>}
    </>
  );
}

// Renders the normalized fields of a tool call: its command, paths, URL and diff.
import type { Action } from 'holdfast/browser';
import { Fragment, useMemo, type ReactNode } from 'react';
import { CodeLines } from '../components/code-lines.js';
import { rowsOfDiff, type CodeRow } from '../components/code-rows.js';
import { Code } from '../components/code.js';
import { escapeInvisible } from '../components/format.js';
import { languageOf } from '../components/syntax.js';
import { relativePath } from './tool-paths.js';

export type ToolFacts = Pick<Action, 'kind' | 'command' | 'paths' | 'url' | 'mcp'>;

/** Events hold 16,384 characters of a command, or one fewer to avoid splitting a surrogate pair. */
const COMMAND_MAYBE_CUT = 16_383;

/**
 * Matches a file's header in a diff. Past the first, the lines that follow tell a real header from
 * changed lines that look like one.
 */
const FILE_HEADER =
  /(?:(?<![^])|(?<=\n)(?=.*\n.*\n(?:@@ |--- |$)))--- (?:(.*)\n\+\+\+ \1|\/dev\/null\n\+\+\+ (.*))\n/g;

function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // A truncated input is not valid JSON, and is shown as text.
    return undefined;
  }
}

export function isCommandCut({ command = '' }: ToolFacts): boolean {
  return command.length >= COMMAND_MAYBE_CUT;
}

/** Whether the normalized fields fully describe the call, so that its raw input adds little. */
export function isSelfExplanatory(facts: ToolFacts, hasDiff: boolean): boolean {
  const { kind = '', command, paths, url, mcp } = facts;
  if (mcp || isCommandCut(facts)) return false;
  if (kind === 'execute') return command !== undefined;
  if (kind === 'fetch') return url !== undefined;
  return hasDiff || (['read', 'delete'].includes(kind) && paths !== undefined);
}

export function nameOfTool({ toolName, mcp }: ToolFacts & { toolName: string }): string {
  return escapeInvisible(mcp?.server ? `${mcp.server} › ${mcp.tool}` : (mcp?.tool ?? toolName));
}

export function isDiff(text = ''): boolean {
  return text.search(FILE_HEADER) === 0;
}

function Fields({ fields }: { fields: [name: string, value: string][] }): ReactNode {
  if (fields.length === 0) return null;
  return (
    <dl className="facts mono" tabIndex={0}>
      {fields.map(([name, value], index) => (
        <Fragment key={index}>
          <dt>{escapeInvisible(name)}</dt>
          <dd>{escapeInvisible(value)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

/** Paths inside `cwd` are shown relative to it. */
export function ToolTarget({
  command,
  paths = [],
  url,
  mcp,
  cwd,
}: ToolFacts & { cwd?: string }): ReactNode {
  const named = Object.entries({ 'MCP server': mcp?.server, Tool: mcp?.tool, Address: url });
  return (
    <>
      {command !== undefined && (
        <Code>
          <span className="sigil" aria-hidden>
            ${' '}
          </span>
          {escapeInvisible(command)}
        </Code>
      )}
      <Fields
        fields={[
          ...named.filter((each): each is [string, string] => each[1] !== undefined),
          ...paths.map((path): [string, string] => ['Path', relativePath(path, cwd)]),
        ]}
      />
    </>
  );
}

/** Shows every field, without interpreting any. */
export function RawInput({ input }: { input: string }): ReactNode {
  const value = useMemo(() => parseJson(input), [input]);
  if (!value || typeof value !== 'object' || Array.isArray(value))
    return <Code>{escapeInvisible(input)}</Code>;
  return (
    <Fields
      fields={Object.entries(value).map(([name, each]) => [
        name,
        typeof each === 'string' ? each : JSON.stringify(each),
      ])}
    />
  );
}

function filesIn(diff: string): { path?: string; isNew: boolean; rows: CodeRow[] }[] {
  const headers = [...diff.matchAll(FILE_HEADER)];
  const rowsOf = (text: string): CodeRow[] =>
    rowsOfDiff(text ? text.replace(/\n$/, '').split('\n') : []);
  const unnamed = rowsOf(diff.slice(0, headers[0]?.index));
  return [
    ...(unnamed.length > 0 ? [{ isNew: false, rows: unnamed }] : []),
    ...headers.map(({ 0: header, 1: changed, 2: created, index }, at) => ({
      path: changed ?? created,
      isNew: created !== undefined,
      rows: rowsOf(diff.slice(index + header.length, headers[at + 1]?.index)),
    })),
  ];
}

/**
 * Shows a unified diff of any number of files. A single file's name is omitted if it is in `named`.
 * Lines are not numbered, since many agents report only an excerpt of the file.
 */
export function FileDiffs({
  diff,
  named = [],
  cwd,
}: {
  diff: string;
  named?: string[];
  cwd?: string;
}): ReactNode {
  const files = useMemo(() => filesIn(diff), [diff]);
  return files.map(({ path, isNew, rows }, index) => (
    <Fragment key={index}>
      {path !== undefined && (files.length > 1 || !named.includes(path)) && (
        <code className="verbatim">{escapeInvisible(relativePath(path, cwd))}</code>
      )}
      {isNew && <p className="hint">A new file</p>}
      {rows.length > 0 ? (
        <CodeLines rows={rows} language={languageOf(path ?? '')} />
      ) : (
        <p className="hint">No lines change.</p>
      )}
    </Fragment>
  ));
}

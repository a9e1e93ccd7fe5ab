// The Files tab: browses, searches, reads and uploads the files in an agent's directory.
import { CornerLeftUp, File, FileText, Folder, Search, Upload } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { formatBytes } from '../components/format.js';
import { QueryView, Empty } from '../components/states.js';
import type { Mutate } from '../state/actions.js';
import { useAction, useQuery, useApp } from '../state/hooks.js';
import { bytesOf } from './attachments.js';

function Content({ sessionId, path }: { sessionId: string; path: string }): ReactNode {
  const query = useQuery('workspace.readFile', { sessionId, path, peek: true });
  return (
    <QueryView to={query} what="the file">
      {({ text, byteLength, truncated, range }) => (
        <>
          <div className="line">
            <code className="clipped">{path}</code>
            <span className="hint">
              {truncated && `The first ${formatBytes(range.end)} of `}
              {formatBytes(byteLength)}
            </span>
          </div>
          {text && <Code>{text}</Code>}
        </>
      )}
    </QueryView>
  );
}

export function Files({ sessionId, version }: { sessionId: string; version: unknown }): ReactNode {
  const { can } = useApp();
  const [{ directory, query, page }, setLocation] = useState<{
    directory: string;
    query?: string;
    page?: string;
  }>({ directory: '.' });
  const [openPath, setOpenPath] = useState<string>();
  const listing = useQuery(
    'workspace.files',
    { sessionId, directory, query, page, peek: true },
    version,
  );
  const [picker, [run, busy]] = [useRef<HTMLInputElement>(null), useAction()];
  const upload = async (files: File[], mutate: Mutate): Promise<void> => {
    for (const file of files) {
      const path = `${directory}/${file.name}`;
      await mutate('workspace.upload', {
        sessionId,
        path,
        data: await bytesOf(file),
        overwrite: false,
      });
      listing.reload();
    }
  };
  return (
    <div className="files">
      <div className="card file-list">
        <div className="panel line">
          <label className="search">
            <Search size={15} aria-hidden />
            <input
              type="search"
              aria-label="Find a file"
              placeholder="Find a file"
              maxLength={256}
              value={query ?? ''}
              onChange={({ target }) =>
                setLocation({ directory, query: target.value || undefined })
              }
            />
          </label>
          {can.operate && (
            <Button
              icon={Upload}
              label="Upload to this directory"
              busy={busy}
              onClick={() => picker.current?.click()}
            />
          )}
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ target }) => {
              const files = [...(target.files ?? [])];
              target.value = '';
              run('Upload', (mutate) => upload(files, mutate));
            }}
          />
        </div>
        {directory !== '.' && (
          <button
            type="button"
            className="fold-line"
            aria-label={`Up from ${directory}`}
            onClick={() => setLocation({ directory: directory.replace(/\/?[^/]*$/, '') || '.' })}
          >
            <CornerLeftUp size={15} aria-hidden /> <strong className="clipped">{directory}</strong>
          </button>
        )}
        <QueryView to={listing} what="the files">
          {({ entries, nextPage }) => (
            <ul>
              {entries
                .toSorted((a, b) => Number(b.kind === 'directory') - Number(a.kind === 'directory'))
                .map(({ path, name, kind }) => (
                  <li key={path}>
                    <button
                      type="button"
                      className="fold-line"
                      aria-current={path === openPath}
                      onClick={() =>
                        kind === 'directory' ? setLocation({ directory: path }) : setOpenPath(path)
                      }
                    >
                      {kind === 'directory' ? (
                        <Folder size={15} role="img" aria-label="directory" />
                      ) : (
                        <File size={15} aria-hidden />
                      )}
                      <span className="clipped">{query ? path : name}</span>
                    </button>
                  </li>
                ))}
              {entries.length === 0 && !nextPage && (
                <li className="panel hint">
                  {query ? 'No file name matches. Try fewer letters.' : 'This directory is empty.'}
                </li>
              )}
              {nextPage && (
                <li className="panel">
                  <Button onClick={() => setLocation({ directory, query, page: nextPage })}>
                    Next page
                  </Button>
                </li>
              )}
            </ul>
          )}
        </QueryView>
      </div>
      <div className="file-content">
        {openPath ? (
          <Content sessionId={sessionId} path={openPath} />
        ) : (
          <Empty icon={FileText} title="No file is open">
            Choose one from the list to read it.
          </Empty>
        )}
      </div>
    </div>
  );
}

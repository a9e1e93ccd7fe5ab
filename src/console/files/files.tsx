// The Files tab: browses, searches, reads and uploads the files in an agent's directory.
import { File, FileImage, FileSymlink, FileText, Folder, Upload } from 'lucide-react';
import { useCallback, useMemo, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { messageOf } from '../state/errors.js';
import { useApp } from '../state/hooks.js';
import { usePlace } from '../state/place.js';
import { sleep } from '../state/timers.js';
import { Explorer, TreeSearch } from './explorer.js';
import {
  directoryOfRow,
  rowsOfListings,
  rowsOfMatches,
  visibleDirectories,
  type FileRow,
} from './file-rows.js';
import { useFollowed, type Load } from './follow.js';
import { searchFiles, useListings, type Entry, type Listing } from './listings.js';
import { OpenFile } from './open-file.js';
import { ancestorsOf, displayName, imageKindOf, parentOf, ROOT } from './paths.js';
import { usePlaceSet } from './place-set.js';
import { Tree } from './tree.js';
import { UploadReport, useUploads, type Uploads } from './uploads.js';
import { useFileDrop } from './use-file-drop.js';

/** A search walks the whole tree, so it waits for a pause in the typing. */
const SEARCH_DELAY_MS = 150;

function EntryIcon({ kind, path }: Entry): ReactNode {
  if (kind === 'directory') return <Folder size={15} role="img" aria-label="directory" />;
  if (kind === 'symlink') return <FileSymlink size={15} role="img" aria-label="link" />;
  return imageKindOf(path) ? <FileImage size={15} aria-hidden /> : <File size={15} aria-hidden />;
}

function RowLabel({ row, showsParent }: { row: FileRow; showsParent: boolean }): ReactNode {
  const { entry, name, expanded } = row;
  if (!entry) return <span className="clipped hint">{name}</span>;
  const parent = parentOf(entry.path);
  return (
    <>
      {expanded === undefined && <EntryIcon {...entry} />}
      <span className="clipped name">{displayName(name)}</span>
      {showsParent && parent !== ROOT && <span className="about">{displayName(parent)}</span>}
    </>
  );
}

function uploadLabel(directory: string): string {
  return `Upload to ${directory === ROOT ? "the session's directory" : displayName(directory)}`;
}

function UploadButton({
  directory,
  start,
}: {
  directory: string;
  start: Uploads['start'];
}): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button
        icon={Upload}
        label={uploadLabel(directory)}
        onClick={() => picker.current?.click()}
      />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          const files = [...(target.files ?? [])].map((file) => ({ file }));
          target.value = '';
          start(directory, files);
        }}
      />
    </>
  );
}

interface Props {
  sessionId: string;
  /** A change means that files have probably changed. */
  version: unknown;
  mayUpload: boolean;
}

export function Files({ sessionId, version, mayUpload }: Props): ReactNode {
  const { client } = useApp();
  const [openPath, setOpenPath] = usePlace(sessionId, 'files.open');
  const [query = '', setQuery] = usePlace(sessionId, 'files.search');
  const expanded = usePlaceSet(sessionId, 'files.expanded');
  const [activeId, setActiveId] = useState(openPath);
  const tree = useListings(sessionId, (some) => visibleDirectories(some, expanded.paths), version);
  const search = useCallback<Load<Listing>>(
    async (_, signal) => {
      await sleep(SEARCH_DELAY_MS, signal);
      return searchFiles(client, { sessionId, query }, signal);
    },
    [client, sessionId, query],
  );
  const matches = useFollowed(query ? search : undefined, { version, polls: false });
  const rows = useMemo(
    () =>
      query
        ? rowsOfMatches(matches.data?.entries ?? [])
        : rowsOfListings(tree.listings, expanded.paths),
    [query, matches.data, tree.listings, expanded.paths],
  );
  const reload = query ? matches.reload : tree.reload;
  const { data: listing, error } = query ? matches : (tree.listings.get(ROOT) ?? {});

  const uploads = useUploads(sessionId, reload);
  const upload: Uploads['start'] = (directory, files) => {
    if (directory !== ROOT) expanded.add(...ancestorsOf(directory), directory);
    uploads.start(directory, files);
  };
  // A collapsed directory stands for its parent, so that any directory can be the target.
  const active = useMemo(() => rows.find(({ id }) => id === activeId), [rows, activeId]);
  const uploadDirectory = directoryOfRow(
    active?.expanded === false ? active.entry?.path : active?.id,
  );
  const drop = useFileDrop(uploadDirectory, upload);

  const isDirectory = async ({ kind, path }: Entry): Promise<boolean> => {
    if (kind !== 'symlink') return kind === 'directory';
    const params = { sessionId, directory: path, limit: 1, peek: true };
    // Any other link opens as a file, and reading it reports what is wrong with it.
    return client.call('workspace.files', params).then(Boolean, () => false);
  };
  const activate = async ({ entry, expanded: isExpanded }: FileRow): Promise<void> => {
    if (!entry) return;
    const { path } = entry;
    if (isExpanded) return expanded.delete(path);
    if (await isDirectory(entry)) {
      expanded.add(...ancestorsOf(path), path);
      setActiveId(`${path}/`);
      setQuery(undefined);
    } else {
      expanded.add(...ancestorsOf(path));
      setOpenPath(path);
    }
  };

  const side = (
    <>
      <div className="explorer-tools">
        <TreeSearch label="Find a file" value={query} onChange={setQuery} />
        {mayUpload && <UploadButton directory={uploadDirectory} start={upload} />}
      </div>
      <UploadReport uploads={uploads} />
      {error !== undefined && <Problem retry={reload}>{messageOf(error)}</Problem>}
      {!listing && error === undefined && <Loading what={query ? 'the matches' : 'the files'} />}
      {listing?.entries.length === 0 && (
        <p className="hint">
          {query ? 'No file name matches. Try fewer letters.' : 'This directory is empty.'}
        </p>
      )}
      {listing && listing.entries.length > 0 && (
        <Tree
          label={query ? 'Matching files' : 'Files'}
          rows={rows}
          selectedId={openPath}
          activeId={activeId}
          onMove={({ id }) => setActiveId(id)}
          onActivate={(row) => void activate(row)}
        >
          {(row) => <RowLabel row={row} showsParent={query !== ''} />}
        </Tree>
      )}
      {query && listing?.isCut && <p className="hint">There may be more. Type more of the name.</p>}
      {drop.directory !== undefined && (
        <div className="drop-target">
          <span className="clipped">{uploadLabel(drop.directory)}</span>
        </div>
      )}
    </>
  );
  return (
    <Explorer isOpen={openPath !== undefined} side={side} {...(mayUpload && drop.handlers)}>
      {openPath === undefined ? (
        <Empty icon={FileText} title="No file is open">
          Choose one to read it{mayUpload && ', or drop files here to upload them'}.
        </Empty>
      ) : (
        <OpenFile
          key={openPath}
          {...{ sessionId, version }}
          path={openPath}
          onBack={() => setOpenPath(undefined)}
        />
      )}
    </Explorer>
  );
}

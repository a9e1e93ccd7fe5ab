// Stores the content of the files that are attached to drafts. It is too large for the tab's own
// storage, so it goes in IndexedDB, which all of the browser's tabs share.
import { onLogout, readStored } from '../state/storage.js';

const DATABASE = 'holdfast';
const STORE = 'draftFiles';

/** A closed tab leaves its files behind. Past either bound, the oldest files are deleted. */
const MAX_STORED_BYTES = 128 << 20;
const KEPT_MS = 7 * 86_400_000;

interface StoredFile {
  id: string;
  content: Blob;
  storedAt: number;
}

/** The files that were attached in this page. They remain usable if the database fails. */
const inPage = new Map<string, Blob>();

let opening: Promise<IDBDatabase> | undefined;

function openDatabase(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(DATABASE, 1);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE, { keyPath: 'id' });
    request.onerror = () => reject(request.error);
    request.onsuccess = () => {
      request.result.onclose = () => (opening = undefined);
      resolve(request.result);
    };
  });
}

/**
 * Transactions run in the order of the calls. Resolves once this one is committed, or with
 * `undefined` if storage is blocked or full.
 */
async function transact<T>(work: (store: IDBObjectStore) => T): Promise<{ value: T } | undefined> {
  try {
    const transaction = (await (opening ??= openDatabase())).transaction(STORE, 'readwrite');
    const value = work(transaction.objectStore(STORE));
    return await new Promise((resolve) => {
      transaction.oncomplete = () => resolve({ value });
      transaction.onabort = () => resolve(undefined);
    });
  } catch {
    // The caller tells the person what that means for their draft.
    opening = undefined;
    return undefined;
  }
}

function evict(store: IDBObjectStore, reservedBytes: number): void {
  const request: IDBRequest<StoredFile[]> = store.getAll();
  request.onsuccess = () => {
    let bytes = reservedBytes;
    for (const { id, content, storedAt } of request.result.sort((a, b) => b.storedAt - a.storedAt))
      if ((bytes += content.size) > MAX_STORED_BYTES || storedAt + KEPT_MS < Date.now())
        store.delete(id);
  };
}

/** Resolves with whether the file will survive a reload. */
export async function storeFile(id: string, content: Blob): Promise<boolean> {
  inPage.set(id, content);
  const file: StoredFile = { id, content, storedAt: Date.now() };
  // Separate transactions, so that the eviction frees its space before the file needs it.
  void transact((store) => evict(store, content.size));
  return (await transact((store) => store.put(file))) !== undefined;
}

/** Resolves with `undefined` if the browser no longer has the file. */
export async function loadFile(id: string): Promise<Blob | undefined> {
  if (inPage.has(id)) return inPage.get(id);
  const read = await transact((store): IDBRequest<StoredFile | undefined> => store.get(id));
  return read?.value.result?.content;
}

export function deleteFile(id: string): void {
  inPage.delete(id);
  void transact((store) => store.delete(id));
}

onLogout(() => {
  // A tab that leaves a link, or learns late of a logout, must spare the current login's files.
  if (readStored('token') === undefined) void transact((store) => store.clear());
});

void transact((store) => evict(store, 0));

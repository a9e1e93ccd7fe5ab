// The store of a running terminal, with a journal that is only in memory.
import { SessionStore } from '../../../src/session/session-store.js';
import { Journal } from '../../../src/store/journal.js';
import { Layout } from '../../../src/store/layout.js';
import { initialState } from '../../../src/terminal/stored-state.js';

const CONTEXT = {
  pty: true,
  condition: 'sound',
  title: '',
  rows: 24,
  cols: 80,
  inputClosed: false,
  operations: [],
};

/** `events` collects what is emitted after the start. Nothing is created under `home`. */
export function memoryStore({ home = '/nonexistent', hooked = false } = {}) {
  const fail = ({ err }) => {
    throw err;
  };
  const services = {
    layout: new Layout(home),
    disk: { full: false, writeCritical: (write) => write() },
    log: { error: fail, debug() {} },
    runAs: (_sessionId, work) => work(),
  };
  const journal = new Journal(initialState(CONTEXT, { hooked }));
  const store = new SessionStore(
    { sessionId: 'term_1', owner: 'me' },
    { kind: 'terminal', pty: true, hooked, markKey: 'key', createdAt: 0 },
    journal,
    services,
    { onTransition() {}, onEvents() {}, onDirectoryDeleted() {} },
  );
  store.send({ type: 'started', pid: 1 });
  const events = [];
  const append = journal.append.bind(journal);
  journal.append = (entry) => {
    append(entry);
    events.push(...(entry.events ?? []));
  };
  return { store, services, events };
}

/** A log that holds `text`. */
export function memoryLog(text) {
  const bytes = Buffer.from(text);
  const read = (start, size) => ({ start, data: bytes.subarray(start, start + size) });
  return { end: bytes.length, retainedFrom: 0, read };
}

// For each method that needs more than a session: params that pass its schema.
import { EXIT } from './sessions.js';

export const VALID_PARAMS = {
  'session.rename': { title: 'x' },
  'session.operation': { operationId: 'op_x' },
  'session.abort': { requestId: 'x' },
  'terminal.start': { argv: ['true'] },
  'terminal.write': { text: 'x' },
  'terminal.wait': { until: EXIT, timeoutMs: 0 },
  'terminal.resize': { rows: 5 },
  'terminal.signal': { signal: 'continue' },
  'terminal.exec': { command: 'true' },
  'terminal.lease': { action: 'release' },
  'terminal.monitor': { action: 'add', definition: { condition: { kind: 'process_exit' } } },
  'terminal.delivery': { action: 'claim', holder: 'x' },
  'terminal.search': { pattern: 'x' },
  'token.create': { owner: 'me' },
  'token.revoke': { tokenId: '0123456789ab' },
};

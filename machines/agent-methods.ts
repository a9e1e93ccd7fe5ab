// The methods of an agent session, by how long the session's chart takes them.

/** Valid for as long as an agent session is kept. */
export const AGENT_QUERIES = [
  'agent.wait',
  'agent.actions',
  'agent.approval',
  'agent.models',
  'agent.commands',
  'agent.recovery',
  'agent.transcript',
  'agent.export',
  'agent.toolDetails',
  'agent.toolResult',
  'agent.skills',
  'agent.mcp',
  'agent.extensions',
  'task.list',
  'task.get',
  'task.events',
  'workspace.files',
  'workspace.readFile',
  'workspace.uploadStatus',
] as const;

/** Valid until it is being closed. The turn's chart has its own say on some. */
export const AGENT_COMMANDS = [
  'agent.prompt',
  'agent.cancel',
  'agent.queue',
  'agent.respond',
  'agent.recheck',
  'agent.setApproval',
  'agent.setModel',
  'agent.command',
  'agent.authenticate',
  'agent.trust',
  'agent.compress',
  'blob.put',
  'agent.manageMcp',
  'agent.applyExtensions',
  'agent.resumeExtensions',
  'task.cancel',
  'workspace.upload',
] as const;

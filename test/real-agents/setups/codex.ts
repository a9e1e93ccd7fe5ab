// Codex, set up for the scripted model.
export const codex = { package: '@agentclientprotocol/codex-acp', gaps: {} };

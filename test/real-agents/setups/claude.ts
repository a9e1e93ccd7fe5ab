// Claude, set up for the scripted model.
export const claude = { package: '@agentclientprotocol/claude-agent-acp', gaps: {} };

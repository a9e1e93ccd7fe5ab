// GitHub Copilot CLI, set up for the scripted model.
export const copilot = { package: '@github/copilot', gaps: {} };

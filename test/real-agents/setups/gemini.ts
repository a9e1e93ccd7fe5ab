// Gemini CLI, set up for the scripted model.
export const gemini = { package: '@google/gemini-cli', gaps: {} };

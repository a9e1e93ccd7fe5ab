// The adapter for Qwen Code.
import type { Adapter } from './adapter.js';
import { questionsIn } from './qwen-questions.js';

export const qwen: Adapter = {
  title: 'Qwen Code',
  command: 'qwen',
  args: ['--acp'],
  install: 'npm install --global @qwen-code/qwen-code',
  reportsAs: /^qwen-code$/,
  launch: ({ folder, skills }) => ({
    files: {
      'qwen.json': JSON.stringify({
        // On a terminal of its own, its shell reports about one command in five as failed when it has not.
        tools: { shell: { enableInteractiveShell: false } },
        skills: skills && { directories: [skills] },
      }),
    },
    env: {
      QWEN_CODE_SYSTEM_DEFAULTS_PATH: `${folder}/qwen.json`,
      // Its launcher otherwise keeps a further process, for restarts that Holdfast does itself.
      QWEN_CODE_NO_RELAUNCH: '1',
    },
  }),
  projectSettings: [],
  modes: { asking: { mode: 'default' }, plan: { mode: 'plan' }, auto: { mode: 'auto' } },
  takesImages: true,
  takesSkills: true,
  compressWith: '/compress',
  readTool: ({ _meta }, { name }) => ({
    name: typeof _meta?.toolName === 'string' ? _meta.toolName : name,
    forPerson: _meta?.qwenInteractionKind === 'user_question' || undefined,
  }),
  readRequest: ({ toolCall: { _meta } }) =>
    _meta?.qwenInteractionKind === 'user_question'
      ? { questions: questionsIn(_meta.qwenQuestions) }
      : {},
  writeAnswers: (answers) => ({
    answers: Object.fromEntries(
      Object.entries(answers).map(([id, answer]) => [id, [answer].flat().join(', ')]),
    ),
  }),
  translate({ params }) {
    const { update } = Object(params);
    const { parentToolCallId, contextCompression } = Object(update?._meta);
    if (update?.sessionUpdate !== 'agent_message_chunk') return undefined;
    // What a sub-agent says is no part of the answer.
    if (parentToolCallId) return [{ ...update, sessionUpdate: 'agent_thought_chunk' }];
    const used = contextCompression?.newTokenCount;
    return used ? [update, { sessionUpdate: '_context', used }] : undefined;
  },
  optionalRequests: /^craft\//,
  stopsAtDenial: true,
};

import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import typescript from 'typescript-eslint';

const BELOW_SESSIONS = [
  'protocol',
  'machines',
  'system',
  'config',
  'store',
  'sandbox',
  'jobs',
  'keeper/client',
  'keeper/session-processes',
  'keeper/wire',
];

/** Imports point one way. Each directory may import itself and what is listed here, and no more. */
const LAYERS = {
  'src/protocol': [],
  machines: ['protocol'],
  'src/vt': ['protocol', 'system/time-slices'],
  'src/system': ['protocol', 'machines'],
  'src/config': ['protocol', 'system', 'vt/text/pattern'],
  'src/store': ['protocol', 'system'],
  'src/bus': ['protocol', 'system', 'store/layout'],
  'src/sandbox': ['protocol', 'system', 'config', 'store'],
  // Keepers write output and process records, and know nothing about journals.
  'src/keeper': [
    'protocol',
    'system',
    ...[
      'store/append-file',
      'store/disk-space',
      'store/keeper-home',
      'store/layout',
      'store/log-writer',
      'store/process-record',
      'store/process-writer',
      'store/records',
      'store/shell-report',
      'store/timing-file',
    ],
  ],
  'src/jobs': ['protocol', 'system', 'store', 'vt', 'sandbox'],
  'src/workspace': ['protocol', 'machines', 'system', 'config', 'store', 'sandbox', 'jobs'],
  'src/session': [...BELOW_SESSIONS, 'bus'],
  'src/terminal': [...BELOW_SESSIONS, 'bus', 'vt', 'session'],
  'src/agent': [...BELOW_SESSIONS, 'vt', 'session', 'terminal', 'workspace'],
  'src/notify': ['protocol', 'system', 'config', 'bus'],
  'src/supervisor': [
    ...BELOW_SESSIONS,
    'bus',
    'session',
    'terminal',
    'workspace',
    'agent',
    'notify',
  ],
  workers: [
    ...['bus', 'store', 'jobs', 'supervisor', 'client', 'mcp/server', 'agent/adapters/codex'],
    ...['terminal/monitors/network-probes', 'system'],
  ],
  'src/local': ['protocol', 'system', 'config', 'store', 'bus', 'workspace/stored-workspace'],
  'src/client': ['protocol', 'system', 'config', 'bus', 'local'],
  'src/provider': ['protocol', 'system/timers', 'client'],
  // It imports the SDK as `holdfast/browser`, like any other web page.
  'src/console': ['vt/screen/xterm-bounds', 'vt/screen/resize', 'vt/input/keys'],
  'src/mcp': ['protocol', 'system', 'client'],
  'src/gateway': [
    ...['protocol', 'system', 'config', 'client', 'mcp', 'vt'],
    ...['bus/connection', 'bus/jetstream', 'bus/token-store', 'bus/node-metrics', 'bus/discovery'],
    ...['bus/answer-tokens', 'bus/notification-store'],
  ],
  'src/cli': [
    ...['protocol', 'system', 'config', 'local', 'client', 'mcp', 'vt', 'gateway/gateway'],
    ...['supervisor/run-supervisor', 'workspace/extensions/skill-file'],
  ],
};

/** Libraries that only one directory may use. */
const CONFINED = { nats: 'src/bus', 'node-pty': 'src/keeper' };

function importRule(directory, allowed) {
  const names = Object.keys(LAYERS).map((each) => each.replace('src/', ''));
  const others = names.filter((name) => name !== directory.replace('src/', ''));
  const outside = `^(\\.\\./)+(src/)?(?!(${[...allowed, '-'].join('|')})[/.])(${others.join('|')})/`;
  const message = `${directory} may import only: ${allowed.join(', ') || 'itself'}.`;
  const paths = Object.entries(CONFINED)
    .filter(([, home]) => home !== directory)
    .map(([name, home]) => ({ name, message: `Only ${home} uses ${name}.` }));
  const rules = {
    'no-restricted-imports': ['error', { paths, patterns: [{ regex: outside, message }] }],
    'no-restricted-syntax': [
      'error',
      { selector: `ImportExpression[source.value=/${outside.replaceAll('/', '\\x2f')}/]`, message },
    ],
  };
  if (directory === 'machines') {
    rules['no-restricted-imports'][1].patterns.push({
      regex: '^node:',
      message: 'Charts do no I/O.',
    });
  }
  return { files: [`${directory}/**/*.{ts,tsx}`], rules };
}

export default typescript.config(
  { ignores: ['dist'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      // It mistakes `??=` for no use.
      'no-unused-private-class-members': 'off',
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', ignoreRestSiblings: true },
      ],
    },
  },
  {
    files: ['{src,machines,workers}/**/*.{ts,tsx}'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['src/console/**/*.{ts,tsx}'],
    plugins: { 'react-hooks': hooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  Object.entries(LAYERS).map(([directory, allowed]) => importRule(directory, allowed)),
);

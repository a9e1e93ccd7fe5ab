// Installs and builds whatever is missing or out of date, so that a fresh clone needs one command.
// It must work with no dependencies installed, and prints only to stderr.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';

const INSTALLED = 'node_modules/.holdfast-installed';
const BUILT = 'dist/.built';

function hashOf(paths) {
  const files = paths.flatMap((path) =>
    statSync(path).isDirectory()
      ? readdirSync(path, { recursive: true }).map((name) => `${path}/${name}`)
      : [path],
  );
  // A code cache is only valid for the Node version that built it.
  const hash = createHash('sha256').update(paths.includes('src') ? process.version : '');
  for (const file of files.sort()) {
    if (statSync(file).isFile()) hash.update(file).update(readFileSync(file));
  }
  return hash.digest('hex');
}

function run(file, args) {
  const { status, error } = spawnSync(file, args, { stdio: ['ignore', 2, 2] });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function unlessCurrent(stamp, paths, step) {
  const hash = hashOf(paths);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === hash) return;
  step();
  writeFileSync(stamp, hash);
}

/**
 * For `npm install --global GIT_URL`, npm prepares a temporary clone with a second, also global,
 * install. That symlinks the install directory to the clone, which npm later deletes along with the
 * package. This restores the empty directory that the first install created. Anything already
 * unpacked there is lost, which is why package.json has `bundleDependencies`.
 */
function undoLinkToTemporaryClone() {
  const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global_prefix: prefix } = process.env;
  const place = `${prefix}/lib/node_modules/holdfast`;
  const linked = fromGit && lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!linked || !existsSync(place) || realpathSync(place) !== realpathSync('.')) return;
  rmSync(place);
  mkdirSync(place);
}

undoLinkToTemporaryClone();

unlessCurrent(INSTALLED, ['package-lock.json'], () => {
  // `npm install` runs this script after it has installed the dependencies.
  if (process.env.npm_lifecycle_event === 'prepare' && existsSync('node_modules/esbuild')) return;
  console.error('Installing dependencies...');
  // A global install from git passes its flags down, which would install the dependencies elsewhere.
  const here = ['--global=false', '--location=project', `--prefix=${process.cwd()}`];
  run('npm', ['ci', ...here, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
});

unlessCurrent(
  BUILT,
  [
    'src',
    'machines',
    'workers',
    'scripts/build.js',
    'scripts/build-console.js',
    'scripts/build-dashboard.js',
    'scripts/build-plugins.js',
    'scripts/build-scripts.js',
    'scripts/write-code-cache.js',
    'package-lock.json',
  ],
  () => {
    console.error('Building...');
    run(process.execPath, ['scripts/build.js']);
  },
);

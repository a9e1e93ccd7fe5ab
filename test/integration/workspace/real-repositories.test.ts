// Compares Holdfast's worktrees with those of plain `git worktree add`, across realistic repository
// setups.
import { lstatSync, mkdtempSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { agentsSetting } from '../../support/agents.js';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { failsWith } from '../../support/sessions.js';
import { newWorkspace, newWorktree, shell } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const sh = (cwd, script) => shell(stack, cwd, script);

const BEGIN = `commit() { git add -A; git commit -qm Work; }
git init -qb main $INIT app; cd app; mkdir in out
printf 'one\\ntwo\\n' | tee a.txt in/b.txt > out/c.txt; ln -s a.txt link; echo : > run; chmod +x run
git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
`;
const ROT13 = 'tr a-zA-Z n-za-mN-ZA-M';
const FILTERED = `echo '*.txt filter=rot' > .gitattributes;`;
const both = (command, where = '') =>
  `git config ${where} filter.rot.clean ${command}; git config ${where} filter.rot.smudge ${command};`;
const ROT = both(`'${ROT13}'`);
const clone = (options) =>
  `commit; git clone -q ${options} "file://$PWD" ../clone; echo three | tee -a a.txt >> in/b.txt; commit; cd ../clone; git fetch -q`;

/** git's long-running filter protocol. */
const PROCESS = String.raw`
binmode STDIN; binmode STDOUT; $| = 1;
sub get { read(STDIN, my $n, 4) or exit; return undef if $n eq '0000'; read(STDIN, my $s, hex($n) - 4); $s }
sub all { my ($all, $s) = (''); $all .= $s while defined($s = get()); $all }
sub put { printf '%04x%s', length($_) + 4, $_ for @_; print '0000' }
all(); put("git-filter-server\n", "version=2\n"); all(); put("capability=clean\n", "capability=smudge\n");
while (1) { all(); (my $s = all()) =~ tr/a-z/n-za-m/; put("status=success\n"); put($s eq '' ? () : $s); put() }`;

function filesIn(top) {
  const describeFile = (path) => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `-> ${readlinkSync(path)}`;
    return stats.isFile() ? `${stats.mode & 0o100} ${readFileSync(path, 'latin1')}` : 'directory';
  };
  const names = readdirSync(top, { recursive: true }).filter((name) => name !== '.git');
  return Object.fromEntries(names.map((name) => [name, describeFile(`${top}/${name}`)]));
}

/** The script must end in the directory to create worktrees from. */
async function setUp(script, { init = '' } = {}) {
  const directory = mkdtempSync(stack.scratch.path('real-'));
  onTestFinished(() => void sh(directory, 'rm -f ~/.gitconfig'));
  const path = sh(directory, `INIT='${init}'; { ${BEGIN}${script}\n} >&2; pwd`).trim();
  return { directory, ...(await newWorkspace(stack, {}, { path })) };
}

const EDIT = `echo 1234567890 and 1234567890 >> a.txt; echo new > new.txt; echo log > x.log; rm in/b.txt; chmod -x run`;

async function compare(script, { baseRef = 'HEAD', edit = EDIT, add, shows, ...options } = {}) {
  const source = await setUp(script, options);
  // Holdfast goes first, so that it cannot benefit from objects that plain git fetched.
  const ours = await newWorktree(source, { baseRef });
  const plain = `${source.directory}/plain`;
  sh(source.path, add?.(plain) ?? `git worktree add -q -b plain ${plain} ${baseRef}`);
  const inBoth = (command) => expect(sh(ours.path, command)).toBe(sh(plain, command));
  expect(filesIn(ours.path)).toEqual(filesIn(plain));
  inBoth('git status --porcelain --ignored; git ls-files -t --stage --sparse');
  const { canCleanup, worktree } = await ours.call('inspect', { keepBranch: true });
  expect([canCleanup, worktree.warning]).toEqual([sh(plain, 'git status -s') === '', undefined]);

  inBoth(`${edit}; git status --porcelain --ignored`);
  const { patch, files } = await ours.call('diff');
  const diff = `git diff --no-renames ${ours.baseCommit}`;
  expect(patch).toBe(sh(plain, `git add -N .; ${diff}`));
  expect(patch).toContain(shows ?? '+1234567890');
  expect(
    files.map((f) => `${f.additions ?? '-'}\t${f.deletions ?? '-'}\t${f.path}\n`).join(''),
  ).toBe(sh(plain, `${diff} --numstat`));
  inBoth('git add -A; git commit -qm Edit; git rev-parse HEAD^{tree}');
  await ours.call('cleanup', { keepBranch: true });
  return source;
}

describe('matches the files, diff and status of plain git', () => {
  it.each([
    ['with clean and smudge filters', `${FILTERED} ${ROT} commit`],
    [
      'with a required filter that takes the name',
      `${FILTERED} git config filter.rot.required true; git config filter.rot.clean 'sed "/^# /d" # %f'
       git config filter.rot.smudge 'printf "# %%s\\n" %f; cat'; commit`,
    ],
    [
      'with a process filter',
      `${FILTERED} cat > ../f.pl <<'END'${PROCESS}\nEND\ngit config filter.rot.process "perl $(dirname $PWD)/f.pl"; commit`,
    ],
    [
      'with a filter whose scripts are committed',
      `${FILTERED} mkdir .tools; echo 'rot() { ${ROT13}; }' > .tools/lib.sh
       echo '. "$(dirname "$0")/lib.sh"; rot' > .tools/rot.sh; ${both(`'sh .tools/rot.sh'`)} commit`,
    ],
    ...['.tools/rot/__main__.py', '.tools/rot', '$PWD/.tools/rot/__main__.py'].map((script) => [
      `with a Python filter that imports a module, run as ${script}`,
      `${FILTERED} mkdir -p .tools/rot/lib; echo 'from lib.core import run; run()' > .tools/rot/__main__.py
       echo 'import sys, codecs; run = lambda: sys.stdout.write(codecs.encode(sys.stdin.read(), "rot13"))' > .tools/rot/lib/core.py
       ${both(`"/usr/bin/python3 -B ${script}"`)} commit`,
    ]),
    [
      'with a filter that is kept in .git and reads a setting',
      `${FILTERED} mkdir .git/crypt; printf '#!/bin/sh\\ntr a-z $(git config --local my.key)' > .git/crypt/rot
       chmod +x .git/crypt/rot; git config my.key n-za-m
       ${both(`'"$(git rev-parse --git-common-dir)/crypt"/rot'`)} commit`,
    ],
    [
      'with a filter that is named by its absolute path',
      `${FILTERED} echo '${ROT13}' > rot.sh; ${both(`"sh '$PWD/rot.sh'"`)} commit`,
    ],
    ["with a filter in the user's config", `${FILTERED} ${both(`'${ROT13}'`, '--global')} commit`],
    [
      'with a textconv',
      `echo '*.txt diff=up' > .gitattributes; git config diff.up.textconv 'sed s/and/AND/'; commit`,
      { shows: ' AND ' },
    ],
    [
      'with info/attributes and info/exclude',
      `echo '*.txt filter=rot' > .git/info/attributes; echo '*.log' > .git/info/exclude; ${ROT} commit`,
    ],
    [
      'with attributesFile and excludesFile under odd names',
      `echo '*.txt eol=crlf' > '../é "a"'; echo '*.log' > '../ex\\#cl;udes'; commit
       git config core.attributesFile "$PWD/../é \\"a\\""; git config core.excludesFile "$PWD/../ex\\#cl;udes"`,
    ],
    ['with autocrlf', 'commit; git config core.autocrlf true'],
    ['with eol', `echo '*.txt text' > .gitattributes; commit; git config core.eol crlf`],
    [
      'without symlinks and file modes',
      'commit; git config core.symlinks false; git config core.fileMode false',
    ],
    ['with ignorecase', `echo '*.LOG' > .gitignore; commit; git config core.ignorecase true`],
    [
      'with a working-tree-encoding and ident',
      `printf 'w working-tree-encoding=UTF-16LE\\nid ident' > .gitattributes; printf 'h\\0\\n\\0' > w; echo '$Id$' > id; commit`,
      { edit: `${EDIT}; printf 'i\\0\\n\\0' >> w` },
    ],
    ['with settings for diff', 'commit; git config diff.context 0; git config core.abbrev 12'],
    [
      'with an include',
      `${FILTERED} ${both(`'${ROT13}'`, '-f .gitconfig')} git config include.path ../.gitconfig; commit`,
    ],
    [
      'with an includeIf that applies only in worktrees',
      `${FILTERED} ${both(`'${ROT13}'`, '-f .git/more')} commit; git config 'includeIf.gitdir:**/worktrees/**.path' more`,
    ],
    ['with a cone', 'commit; git sparse-checkout set --cone in'],
    ['with sparse patterns', `commit; git sparse-checkout set --no-cone '/*' '!c.txt'`],
    ['with a sparse index', 'commit; git sparse-checkout set --cone --sparse-index in'],
    ['in a blobless clone', clone('--filter=blob:none'), { baseRef: 'origin/main' }],
    ['in a treeless clone', clone('--filter=tree:0'), { baseRef: 'origin/main' }],
    [
      'in a sparse blobless clone',
      `${clone('--filter=blob:none --sparse')}; git sparse-checkout add in`,
      { baseRef: 'origin/main' },
    ],
    ['in a shallow clone', `commit; echo x > x; ${clone('--depth 1')}`],
    ['with alternates', 'commit; git clone -q --shared . ../clone; cd ../clone'],
    [
      'with worktreeConfig',
      `${FILTERED} git config extensions.worktreeConfig true; ${both(`'${ROT13}'`, '--worktree')} commit`,
    ],
    ['with SHA-256', `${FILTERED} ${ROT} commit`, { init: '--object-format=sha256' }],
    [
      'from a linked worktree',
      `${FILTERED} ${ROT} commit; git worktree add -q ../linked; cd ../linked; echo x > x; commit; git sparse-checkout set in`,
    ],
    [
      'from a submodule',
      `commit; git init -q ../outer; cd ../outer; git -c protocol.file.allow=always submodule -q add ../app; cd app; ${FILTERED} ${ROT} commit`,
    ],
    [
      'from a repository that has a submodule',
      `commit; git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; commit`,
    ],
    [
      'from a bare repository',
      `${FILTERED} ${ROT} commit; git clone -q --bare . ../bare.git; cd ../bare.git; ${ROT}`,
    ],
    [
      'from a directory whose .git names a bare repository',
      `commit; mkdir ../hub; git clone -q --bare . ../hub/.bare; cd ../hub; echo 'gitdir: .bare' > .git`,
    ],
    [
      'with a separate git directory',
      `${FILTERED} ${ROT} commit`,
      { init: '--separate-git-dir=apart' },
    ],
    [
      'with a post-checkout hook',
      `echo .env > .gitignore; echo KEY=1 > .env; commit
       printf '%s\\n' 'echo "$*" > args' 'cp "$(git rev-parse --git-common-dir)/../.env" .' > .git/hooks/post-checkout
       chmod +x .git/hooks/post-checkout`,
    ],
    [
      'with a hook under core.hooksPath',
      `mkdir .hooks; printf '#!/bin/sh\\nsh tools.sh' > .hooks/post-checkout; chmod +x .hooks/*
       echo 'echo made > made' > tools.sh; commit; git config core.hooksPath .hooks`,
    ],
  ])('%s', (_, script, options) => compare(script, options).then(() => {}));
});

describeWith(['git-lfs'], 'with Git LFS', () => {
  const LFS = `git lfs install --local; git lfs track '*.txt';`;
  const shows = '+oid sha256:';

  it('checks out the real files, not pointers', async () => {
    await compare(`${LFS} commit`, { shows });
  });

  it('downloads missing files, and reports a failed download', async () => {
    const script = `${LFS} ${clone('')}; git lfs install --local`;
    await compare(script, { shows, baseRef: 'origin/main' });
    const withoutRemote = await setUp(`${script}; rm -rf ../app`);
    await failsWith(
      newWorktree(withoutRemote, { baseRef: 'origin/main' }),
      'startup_failed',
      'Git LFS',
    );
  });
});

describeWith(['git-crypt'], 'with git-crypt', () => {
  it('checks out the plain text', async () => {
    await compare(
      `git-crypt init; echo '*.txt filter=git-crypt diff=git-crypt' > .gitattributes; commit`,
      {
        // git-crypt 0.7 needs this of anyone who adds a worktree.
        add: (plain) =>
          `git worktree add -q --no-checkout ${plain}; cp -r .git/git-crypt .git/worktrees/plain; git -C ${plain} reset -q --hard`,
      },
    );
  });
});

it.each(['blob:none', 'tree:0'])(
  'explains the failure in a partial clone (%s) whose remote is gone',
  async (filter) => {
    const source = await setUp(`${clone(`--filter=${filter}`)}; mv ../app ../away`);
    for (const more of [{}, { cwdRelative: 'in' }])
      await expect(newWorktree(source, { baseRef: 'origin/main' }, more)).rejects.toThrow(
        /partial clone.*could not be fetched/,
      );
    expect(await source.call('worktree.list')).toEqual({ worktrees: [] });
    sh(source.directory, 'mv away app');
    const { cwd } = await newWorktree(source, { baseRef: 'origin/main' }, { cwdRelative: 'in' });
    expect(readFileSync(`${cwd}/b.txt`, 'utf8')).toContain('three');
  },
);

it('reports a failing hook or filter, and warns about an optional filter that is not installed', async () => {
  const hooked = await setUp(
    `commit; echo 'echo no tool; exit 3' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout`,
  );
  await failsWith(newWorktree(hooked), 'startup_failed', 'hook failed: no tool');
  expect(sh(hooked.path, 'git branch')).toBe('* main\n');
  const broken = await setUp(`${FILTERED} commit; ${both('false')}`);
  await failsWith(newWorktree(broken), 'startup_failed', 'A filter failed');
  const { call } = await newWorktree(await setUp(`${FILTERED} commit; ${both('no-such-filter')}`));
  expect((await call('inspect')).worktree.warning).toContain('was not found');
});

it("runs a filter with the caller's PATH, locale and environment", async () => {
  const source = await setUp(
    `${FILTERED} mkdir ../bin; echo 'exec sed "s/^\\(.\\)\\(.\\)/\\2\\1/;y/ab/$KEY/"' > ../bin/swap; chmod +x ../bin/swap
     echo 'aéx' > a.txt; commit; ${both('swap')}`,
  );
  const callerEnv = { PATH: `${source.directory}/bin:/usr/bin:/bin`, LANG: 'C.UTF-8', KEY: 'ba' };
  const agent = await source.agent({ worktree: {}, callerEnv });
  const { id: worktreeId, path } = agent.facts.worktree;
  expect(readFileSync(`${path}/a.txt`, 'utf8')).toBe('ébx\n');
  sh(path, 'echo 12 >> a.txt');
  const { patch } = await source.call('worktree.diff', { worktreeId });
  expect(patch).toContain(' aéx\n+21\n');
  await agent.close();
});

it('registers the repository that git finds, not a parent with a stray .git', async () => {
  const scratch = ownScratch({
    env: { HOLDFAST_AGENTS: agentsSetting(), HOLDFAST_GATEWAY_PORT: '0' },
  });
  onTestFinished(() => holdfast(scratch, ['down', '--close']).then(() => {}));
  const local = (cwd) =>
    holdfast(scratch, ['agent', 'run', 'scripted', '--worktree', 'hi'], { cwd });
  for (const stray of ['mkdir .git', 'echo rubbish > .git', 'mkdir .git; touch .git/HEAD']) {
    const parent = mkdtempSync(stack.scratch.path('stray-'));
    sh(parent, `${stray}; mkdir plain`);
    const { status, stderr } = await local(`${parent}/plain`);
    expect([status === 0, stderr]).toEqual([
      false,
      expect.stringContaining('not in a git repository'),
    ]);
  }
  expect(
    JSON.parse((await holdfast(scratch, ['workspace', 'ls', '--json'])).stdout).workspaces,
  ).toEqual([]);
  const directory = mkdtempSync(stack.scratch.path('stray-'));
  sh(directory, `${BEGIN} commit; mkdir in/.git; git clone -q --bare . ../bare.git`);
  expect((await local(`${directory}/app/in`)).stderr).toContain(
    `${directory}/app is now the workspace`,
  );
  expect((await local(`${directory}/bare.git`)).stderr).toContain('The agent works on the branch');
});

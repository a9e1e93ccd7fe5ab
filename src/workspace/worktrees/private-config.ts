// A stand-in for a repository's own folder, with a config that Holdfast has written. git is given this
// whenever it reads or writes a worktree's files, which is when a config could have it run a filter.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';

/** The settings that are taken over: those that say how files and objects are stored. */
export const COPIED_SETTINGS =
  '^(core\\.(repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol|excludesfile|sparsecheckout|sparsecheckoutcone)|extensions\\.(objectformat|refstorage))$';

const SHARED = ['objects', 'refs', 'packed-refs', 'reftable', 'info', 'shallow'];

/** Each of `settings` is a name, and then its value on a line of its own, as `git config -z` gives them. */
export function layOutStandIn(folder: string, commonDir: string, settings: string[]): void {
  const lines = settings.flatMap((setting) => {
    const [, section, name, value = 'true'] =
      /^(\w+)\.(\w+)(?:\n([\w./~ -]+))?$/.exec(setting) ?? [];
    return section ? `[${section}]\n${name} = "${value}"\n` : [];
  });
  mkdirSync(folder, { mode: 0o700 });
  writeFileSync(`${folder}/config`, lines.join(''));
  for (const name of SHARED) symlinkSync(`${commonDir}/${name}`, `${folder}/${name}`);
}

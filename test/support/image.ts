// Replays a Dockerfile without a container engine. A directory acts as each stage's root.
import { chownSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { runProgram } from './fixtures.js';
import { NATS_SERVER, ROOT } from './scratch.js';

export const IMAGE_USER = 1000;

/** Moves the absolute paths in a command, or in a setting, under `root`. */
export const under = (root, text) => text.replace(/(?<=^|[\s=])\/(?=[a-z])/g, `${root}/`);

/** A fake apt-get that only checks that packages exist, and copies nats-server from this machine. */
const APT_GET = `#!/bin/sh
[ "$1" = update ] && exit 0
/usr/bin/apt-get --simulate "$@" > /dev/null || exit
case " $* " in *" nats-server "*) cp "${NATS_SERVER}" "$STAGE/usr/sbin/nats-server"; esac
`;

function copyContext(context) {
  const rules = readFileSync(`${ROOT}.dockerignore`, 'utf8').trim().split('\n');
  expect(rules.filter((rule) => !/^![\w.-]+$/.test(rule))).toEqual(['*']);
  for (const rule of rules.slice(1))
    cpSync(ROOT + rule.slice(1), join(context, rule.slice(1)), { recursive: true });
}

/** Creates the parts of the Node base image that the steps rely on. */
function newStage(root) {
  for (const directory of ['usr/local/bin', 'usr/sbin', 'home/node'])
    mkdirSync(join(root, directory), { recursive: true });
  chownSync(join(root, 'home/node'), IMAGE_USER, IMAGE_USER);
  symlinkSync(process.execPath, join(root, 'usr/local/bin/node'));
  return { root, workdir: '/', env: {} };
}

export async function replayDockerfile(directory, buildEnv) {
  const [context, shims] = [join(directory, 'context'), join(directory, 'shims')];
  copyContext(context);
  mkdirSync(shims);
  writeFileSync(join(shims, 'apt-get'), APT_GET, { mode: 0o755 });
  const lines = readFileSync(`${ROOT}Dockerfile`, 'utf8').replace(/\\\n/g, '').split('\n');
  const stages = {};
  let stage;
  const place = (path) => join(stage.root, resolve(stage.workdir, path));
  const STEPS = {
    FROM([image, , name = 'image']) {
      expect(image).toMatch(/^node:/);
      stage = stages[name] = newStage(join(directory, name));
    },
    WORKDIR([path]) {
      stage.workdir = path;
      mkdirSync(place('.'), { recursive: true });
    },
    COPY(words) {
      const from = words[0].startsWith('--from=') ? stages[words.shift().slice(7)].root : context;
      cpSync(join(from, words[0]), place(words[1]), { recursive: true, verbatimSymlinks: true });
    },
    async RUN(words) {
      const env = {
        ...buildEnv,
        ...stage.env,
        STAGE: stage.root,
        PATH: `${shims}:${buildEnv.PATH}`,
      };
      const result = await runProgram('sh', ['-c', under(stage.root, words.join(' '))], {
        cwd: place('.'),
        env,
      });
      expect(result.status, result.stderr).toBe(0);
    },
    ENV: (words) =>
      Object.assign(stage.env, Object.fromEntries(words.map((word) => word.split('=')))),
    USER: ([user]) => (stage.user = user),
    CMD: (words) => (stage.command = JSON.parse(words.join(' '))),
  };
  for (const line of lines.filter((each) => /^[A-Z]/.test(each))) {
    const [step, ...words] = line.split(/\s+/);
    await STEPS[step](words);
  }
  return stage;
}

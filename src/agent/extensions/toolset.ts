// A session's private copies of its skills and pinned extensions, which later publishing, saving or
// removal can't change. Nothing is written to the user's directory.
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { Pin, Skill } from '../../protocol/tooling.js';
import { SHELL_DIRECTORY } from '../../sandbox/mounts.js';
import { syncSoon } from '../../store/append-file.js';
import { shellDirectory } from '../../store/layout.js';
import { readDirectoryIfPresent, readIfPresent, writeAtomically } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';
import type { PinnedExtension } from '../../workspace/extensions/settings.js';
import { SKILL_FILE, skillText } from '../../workspace/extensions/skill-file.js';
import type { StoreView } from '../core/store.js';

const MAX_SERVERS = 64;
const MAX_SKILLS = 256;

/** Copies a directory using hard links. */
function linkTree(from: string, to: string): void {
  mkdirSync(to, { recursive: true, mode: 0o700 });
  for (const entry of readdirSync(from, { withFileTypes: true }))
    (entry.isDirectory() ? linkTree : linkSync)(`${from}/${entry.name}`, `${to}/${entry.name}`);
}

function requireUniqueWithin(what: string, names: string[], max: number): void {
  const duplicate = names.find((name, at) => names.indexOf(name) < at);
  if (duplicate)
    throw new HoldfastError(
      'name_taken',
      `The session would have two ${what} named ${quote(duplicate)}.`,
    );
  if (names.length > max)
    throw new HoldfastError('invalid_request', `A session can have at most ${max} ${what}.`);
}

export class Toolset {
  readonly #pinned = new Map<string, PinnedExtension>();

  constructor(
    private readonly store: Pick<StoreView, 'directory' | 'description' | 'state' | 'finished'>,
    private readonly agent: { readonly acceptsSkills: boolean },
  ) {}

  /** The session's `shell` directory, by the path that the agent sees. */
  get visibleDirectory(): string {
    return this.store.description.sandbox ? SHELL_DIRECTORY : this.#shell;
  }

  get visibleSkillsPath(): string {
    return `${this.visibleDirectory}/skills`;
  }

  /** The agent's path to the skills that `layOutSkills` wrote, if there are any. */
  get laidOutSkills(): string | undefined {
    return existsSync(`${this.#shell}/skills`) ? this.visibleSkillsPath : undefined;
  }

  get laidOutSkillNames(): string[] {
    return readDirectoryIfPresent(`${this.#shell}/skills`);
  }

  visiblePackagePath({ packageDigest }: PinnedExtension): string {
    return `${this.visibleDirectory}/extensions/${packageDigest}`;
  }

  /** The session's copy of a pinned extension. */
  pinned(key: string): PinnedExtension {
    const pinned = this.#pinned.get(key) ?? JSON.parse(readFileSync(this.#pinPath(key), 'utf8'));
    this.#pinned.set(key, pinned);
    return pinned;
  }

  pinOf(key: string): Pin {
    const { extensionId, packageRevision, packageDigest, settingsRevision } = this.pinned(key);
    return { extensionId, packageRevision, packageDigest, settingsRevision };
  }

  skills(pinned: PinnedExtension[]): Result<'agent.skills'>['skills'] {
    return [
      ...this.#ownSkills.map(({ name, description }) => ({ name, description })),
      ...pinned.flatMap(({ extensionId, skills }) =>
        skills.map(({ name, description }) => ({ name, description, extensionId })),
      ),
    ];
  }

  /** Throws unless the agent can use these added servers and these extensions together. */
  checkCompatible(added: string[], pinned: PinnedExtension[]): void {
    const skills = this.skills(pinned).map(({ name }) => name);
    if (skills.length > 0 && !this.agent.acceptsSkills)
      throw new HoldfastError(
        'unsupported',
        'Holdfast does not know where this agent looks for skills. Its definition needs a preset or skillsVariable.',
      );
    requireUniqueWithin('skills', skills, MAX_SKILLS);
    requireUniqueWithin(
      'MCP servers',
      [...added, ...pinned.flatMap(({ manifest }) => Object.keys(manifest.mcpServers))],
      MAX_SERVERS,
    );
  }

  storeSkills(skills: Skill[]): void {
    if (skills.length > 0) this.#write(this.#skillsPath, skills);
  }

  /** Copies an extension into the session. Returns the pin's key. */
  storePin(pinned: PinnedExtension): string {
    const key = hashOf(JSON.stringify(pinned));
    const files = this.#packageDirectory(pinned);
    if (!existsSync(files)) {
      rmSync(`${files}.draft`, { recursive: true, force: true });
      linkTree(pinned.source, `${files}.draft`);
      renameSync(`${files}.draft`, files);
    }
    mkdirSync(this.#pinPath(''), { recursive: true, mode: 0o700 });
    this.#write(this.#pinPath(key), pinned);
    return key;
  }

  /** Writes the skills directory for a process that is about to start. */
  layOutSkills(pinKeys: string[]): void {
    const directory = `${this.#shell}/skills`;
    rmSync(directory, { recursive: true, force: true });
    for (const skill of this.#ownSkills) {
      mkdirSync(`${directory}/${skill.name}`, { recursive: true, mode: 0o700 });
      writeFileSync(`${directory}/${skill.name}/${SKILL_FILE}`, skillText(skill), { mode: 0o400 });
    }
    for (const pinned of pinKeys.map((key) => this.pinned(key)))
      for (const skill of pinned.skills)
        linkTree(`${this.#packageDirectory(pinned)}/${skill.folder}`, `${directory}/${skill.name}`);
  }

  /**
   * Removes copies that are neither current nor requested. For a finished session, also removes the
   * package files and the settings, which may be secret.
   */
  removeUnused(): void {
    const { state, finished } = this.store;
    const { current, requested } = state.extensions.context;
    const keys = [...current, ...requested];
    for (const key of readDirectoryIfPresent(this.#pinPath(''))) {
      if (!keys.includes(key)) {
        rmSync(this.#pinPath(key));
        this.#pinned.delete(key);
      } else if (finished && Object.keys(this.pinned(key).values).length > 0) {
        this.pinned(key).values = {};
        this.#write(this.#pinPath(key), this.pinned(key));
      }
    }
    const digests = finished ? [] : keys.map((key) => this.pinned(key).packageDigest);
    for (const name of readDirectoryIfPresent(`${this.#shell}/extensions`))
      if (!digests.includes(name))
        rmSync(`${this.#shell}/extensions/${name}`, { recursive: true, force: true });
    if (finished) rmSync(`${this.#shell}/skills`, { recursive: true, force: true });
  }

  get #shell(): string {
    return shellDirectory(this.store.directory);
  }

  get #skillsPath(): string {
    return `${this.store.directory}/skills.json`;
  }

  get #ownSkills(): Skill[] {
    return JSON.parse(readIfPresent(this.#skillsPath)?.toString() ?? '[]');
  }

  #pinPath(key: string): string {
    return `${this.store.directory}/pins/${key}`;
  }

  #packageDirectory({ packageDigest }: PinnedExtension): string {
    return `${this.#shell}/extensions/${packageDigest}`;
  }

  #write(path: string, value: object): void {
    writeAtomically(path, JSON.stringify(value));
    syncSoon(path);
  }
}

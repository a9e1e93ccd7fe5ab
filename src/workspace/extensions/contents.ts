// Reads a package's manifest and skills, and validates them against its files and the operator's
// settings.
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Settings } from '../../config/settings.js';
import { messageOf, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { invalidParams } from '../../protocol/parse-call.js';
import { manifest as manifestShape, type Manifest, type Skill } from '../../protocol/tooling.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import type { PackageRecord } from '../records.js';
import { invalidPackage, pathInPackage, type ArchiveFiles } from './archive.js';
import { extensionServer, referencedSettings } from './server-commands.js';
import { readSkill, SKILL_FILE, skillText } from './skill-file.js';

const MANIFEST_FILE = 'holdfast-extension.json';
const MAX_MANIFEST_BYTES = 32 << 10;
const MAX_SKILL_FILES = 256;

function checkManifestSize(bytes: number): void {
  if (bytes > MAX_MANIFEST_BYTES) throw invalidPackage('its manifest is over 32 KiB');
}

function readManifest(files: ArchiveFiles): Manifest | undefined {
  const { data } = files.get(MANIFEST_FILE) ?? {};
  if (!data) return undefined;
  checkManifestSize(data.length);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(data));
  } catch (error) {
    throw invalidPackage(`${MANIFEST_FILE} is not JSON (${messageOf(error)})`);
  }
  const parsed = manifestShape.safeParse(json);
  if (parsed.success) return parsed.data;
  throw invalidParams(MANIFEST_FILE, parsed.error);
}

/**
 * Parses and sanitizes every skill file in `files`, in place, since an agent may also find skills
 * that the manifest does not list. An invalid file is removed, and maps to its error message.
 */
async function readSkills(files: ArchiveFiles): Promise<Map<string, Skill | string>> {
  const found = [...files].filter(
    ([path]) => posix.basename(path).toUpperCase() === SKILL_FILE.toUpperCase(),
  );
  if (found.length > MAX_SKILL_FILES)
    throw invalidPackage(`it has over ${MAX_SKILL_FILES} files named ${SKILL_FILE}`);
  const skills = new Map<string, Skill | string>();
  for (const [path, file] of found) {
    await yieldIfBusy();
    const skill = readSkill(file.data.toString());
    skills.set(path, skill);
    if (typeof skill === 'string') files.delete(path);
    else file.data = Buffer.from(skillText(skill));
  }
  return skills;
}

export async function readContents(
  settings: Settings,
  files: ArchiveFiles,
  { manifest: provided, packageDigest }: Parsed<'extension.publish'>,
): Promise<Pick<PackageRecord, 'manifest' | 'sealed' | 'skills' | 'packageDigest'>> {
  const embedded = readManifest(files);
  const manifest = embedded ?? provided;
  if (!manifest)
    throw invalidPackage(
      `it has no ${MANIFEST_FILE} at its root, and the call provides no manifest`,
    );
  if (provided && !isDeepStrictEqual(provided, manifest))
    throw invalidPackage(`the call's manifest differs from its ${MANIFEST_FILE}`);
  if (!embedded) checkManifestSize(Buffer.byteLength(JSON.stringify(manifest)));
  const source = { packageDigest, sealed: embedded !== undefined };

  for (const [serverId, entry] of Object.entries(manifest.mcpServers)) {
    extensionServer(settings, source, entry);
    const unknown = referencedSettings(entry).find(
      (name) => !Object.hasOwn(manifest.settings, name),
    );
    if (unknown)
      throw invalidPackage(
        `the server ${serverId} uses the setting ${unknown}, which the manifest does not define`,
      );
  }

  const found = await readSkills(files);
  const skills = manifest.skills.map(pathInPackage).map((directory) => {
    const path = posix.join(directory, SKILL_FILE);
    const skill = found.get(path) ?? 'is missing';
    if (typeof skill === 'string') throw invalidPackage(`${quote(path)} ${skill}`);
    return { name: skill.name, description: skill.description, folder: directory };
  });
  if (new Set(skills.map(({ name }) => name)).size < skills.length)
    throw invalidPackage('two of its skills have the same name');
  return { ...source, manifest, skills };
}

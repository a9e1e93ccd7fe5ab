// Parses and writes `SKILL.md`: YAML front matter with a name and a description, followed by
// instructions.
import { parse } from 'yaml';
import { messageOf } from '../../protocol/errors.js';
import { skill, type Skill } from '../../protocol/tooling.js';

export const SKILL_FILE = 'SKILL.md';

/** Writes no other front matter, since some fields make an agent run commands or skip approvals. */
export function skillText({ name, description, body }: Skill): string {
  // A JSON string is also a valid YAML string.
  const line = JSON.stringify(description.replace(/[\s\p{Cc}]+/gu, ' '));
  return `---\nname: "${name}"\ndescription: ${line}\n---\n${body}`;
}

/** Returns the skill or, if the file is invalid, a phrase that says what is wrong with it. */
export function readSkill(text: string): Skill | string {
  const [, head, body] =
    /^\uFEFF?---\r?\n(.{0,16384}?)\r?\n---[ \t]*(?:\r?\n|$)(.*)$/s.exec(text) ?? [];
  if (head === undefined)
    return 'does not begin with a name and a description between lines of "---"';
  let fields: unknown;
  try {
    fields = parse(head, { schema: 'failsafe', logLevel: 'error' });
  } catch (error) {
    // The parser's message continues with an excerpt of the file.
    return `does not begin with valid YAML: ${messageOf(error).split(':\n', 1)[0]}. Put a value that has a colon in quotes`;
  }
  const { name, description } = Object(fields);
  const { data, error } = skill.safeParse({ name, description, body });
  return data ?? `has a bad ${String(error?.issues[0]?.path[0])}: ${error?.issues[0]?.message}`;
}

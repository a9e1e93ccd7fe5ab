// Combines the policies of an agent and its ancestors: a child may do only what all of them allow.
import { isAbsolute } from 'node:path';
import type { AgentSession } from '../agent-session.js';
import { decide, type Decision, type Policy, type Subject } from './decide.js';

/** `policy` is the agent's own, passed separately because a step may just have changed it. */
export function decideWithAncestors(
  session: AgentSession,
  policy: Policy,
  subjects: Subject[],
): Decision {
  const { cwd } = session.description;
  const skills = session.toolset.seenSkills;
  const decisions = subjects.map((subject) => decide(policy, subject, cwd, skills));
  for (let below = session; below.description.parentId !== undefined;) {
    const { parent } = below;
    // The parent's rules are unknown, as happens briefly after a restart, so a person must decide.
    if (!parent?.healthy) {
      decisions.push(undefined);
      break;
    }
    for (const subject of subjects) {
      const paths = subject.paths?.map((path) =>
        isAbsolute(path) || path.startsWith('~') ? path : `${cwd}/${path}`,
      );
      decisions.push(
        decide(parent.stored.policy, { ...subject, paths }, parent.description.cwd, skills),
      );
    }
    below = parent;
  }
  return (
    decisions.find((each) => each?.optionId === 'deny') ??
    (decisions.includes(undefined) ? undefined : decisions[0])
  );
}

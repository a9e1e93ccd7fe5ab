// A child agent may do only what it and every agent above it may do now.
import { isAbsolute } from 'node:path';
import type { AgentSession } from '../agent-session.js';
import { decide, type Decision, type Policy, type Subject } from './decide.js';

/** `policy` is the session's, which a step may just have changed. */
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
    // Its rules are unknown, as for a moment after a restart.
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

// Combines the policies of an agent and its ancestors: a child may do only what all of them allow.
import { isAbsolute } from 'node:path';
import type { AgentContext } from '../core/context.js';
import { decide, type Decision, type Policy, type Subject } from './decide.js';

/** `policy` is the agent's own, passed separately because a step may just have changed it. */
export function decideWithAncestors(
  agent: AgentContext,
  policy: Policy,
  subjects: Subject[],
): Decision {
  const { cwd } = agent;
  const skills = agent.toolset.visibleSkillsPath;
  const decisions = subjects.map((subject) => decide(policy, subject, cwd, skills));
  for (let child = agent; child.store.description.parentId !== undefined;) {
    const { parent } = child;
    // The parent's rules are unknown, as happens briefly after a restart, so a person must decide.
    if (!parent?.store.healthy) {
      decisions.push(undefined);
      break;
    }
    for (const subject of subjects) {
      // The parent may have a different directory, so relative paths are made absolute.
      const paths = subject.paths?.map((path) =>
        isAbsolute(path) || path.startsWith('~') ? path : `${cwd}/${path}`,
      );
      decisions.push(decide(parent.store.state.policy, { ...subject, paths }, parent.cwd, skills));
    }
    child = parent;
  }
  return (
    decisions.find((each) => each?.optionId === 'deny') ??
    (decisions.includes(undefined) ? undefined : decisions[0])
  );
}

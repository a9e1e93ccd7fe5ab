// Seeded random choices. Each consumer has its own sequence, so timing does not affect its draws.
import { createHash } from 'node:crypto';

export function dice(seed, name) {
  let draws = 0;
  const share = () =>
    createHash('sha256').update(`${seed} ${name} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(share() * (most - least + 1));
  return { between, pick: (items) => items[between(0, items.length - 1)] };
}

// Seeded choices. Each user has its own, so that timing does not change what it draws.
import { createHash } from 'node:crypto';

export function dice(seed, name) {
  let draws = 0;
  const share = () =>
    createHash('sha256').update(`${seed} ${name} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(share() * (most - least + 1));
  return { between, pick: (items) => items[between(0, items.length - 1)] };
}

// The V8 flag that shards run with. The build also needs it, to make a code cache that V8 accepts.

/**
 * V8 counts output buffers against its small initial heap, and so runs ten full collections a
 * second during a flood of output. A higher initial limit halves a shard's CPU time in a flood.
 */
export const SHARD_HEAP_FLAG = '--initial-old-space-size=64';

// Creates the streams that are missing, and tells whether they are still the ones that were filled.
import { randomBytes } from 'node:crypto';
import { DiscardPolicy, nanos, type StreamConfig, type StreamInfo } from 'nats';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import { hasCode, STREAM_NOT_FOUND, type JetStream } from './jetstream.js';
import {
  creationTimeOf,
  BUCKETS,
  CREATION_KEY_MS,
  SESSION_REGISTRY,
  KEYS,
  NAMES,
  newDescription,
  OUTPUT_STREAM,
  type Bucket,
} from './streams.js';

const STREAM_NAME_IN_USE = 10058;

/** No owner's key is without a dot. */
const SENTINEL = 'epoch';

const DUPLICATE_WINDOW_MS = 120_000;

interface StreamSettings {
  replicas: number;
  eventBytes: number;
  directoryBytes: number;
  /** 0 if output is not copied. */
  outputBytes: number;
}

/** Each changes when its part has been wiped, and must be filled again. */
export interface Epoch {
  /** Of the events and the directory. */
  sessions: string;
  claims: string;
  /** Absent while there is no stream for the output. */
  output?: string;
}

/** Hears of what could not be done about a stream, though the rest works without it. */
type OnTrouble = (stream: string, error: unknown) => void;

async function ensure(
  jetStream: JetStream,
  config: Partial<StreamConfig> & { name: string },
  replicas: number,
  onTrouble: OnTrouble,
): Promise<StreamInfo> {
  const { streams } = await jetStream.manager;
  const create = (): Promise<StreamInfo> =>
    streams
      .add({ ...config, num_replicas: replicas, description: newDescription() })
      .catch((error: unknown) => {
        if (!hasCode(error, STREAM_NAME_IN_USE)) throw error;
        return streams.info(config.name);
      });
  const info = await streams.info(config.name).catch((error: unknown) => {
    if (!hasCode(error, STREAM_NOT_FOUND)) throw error;
    return create();
  });
  // Never lowered, or two nodes with different settings would take turns at it.
  const { num_replicas, max_bytes } = info.config;
  const bytes = max_bytes < 0 ? max_bytes : Math.max(max_bytes, config.max_bytes ?? 0);
  if (num_replicas >= replicas && bytes === max_bytes) return info;
  const change = { num_replicas: Math.max(num_replicas, replicas), max_bytes: bytes };
  return streams.update(config.name, change).catch((error: unknown) => {
    onTrouble(config.name, error);
    return info;
  });
}

/** The settings by which the NATS tools know a stream for a key-value bucket. */
function bucketConfig(
  bucket: Bucket,
  directoryBytes: number,
): Partial<StreamConfig> & { name: string } {
  const limits: { max_bytes?: number; ttl?: number; dropsOldest?: boolean } = BUCKETS[bucket];
  const { max_bytes = directoryBytes, ttl = 0, dropsOldest } = limits;
  return {
    ...{ name: `KV_${bucket}`, subjects: [`$KV.${bucket}.>`], max_bytes, max_age: nanos(ttl) },
    ...{ max_msgs_per_subject: 1, allow_rollup_hdrs: true, deny_delete: true, allow_direct: true },
    discard: dropsOldest ? DiscardPolicy.Old : DiscardPolicy.New,
  };
}

/** A random value that goes with the rest when a bucket is purged or deleted. */
async function sentinelOf(jetStream: JetStream, bucket: Bucket): Promise<string> {
  for (;;) {
    const { value, revision } = await jetStream.get<{ id: string; at: number }>(bucket, SENTINEL);
    // The keys' would expire as they do.
    const fresh = value && Math.abs(Date.now() - value.at) < CREATION_KEY_MS / 4;
    if (value && (bucket !== KEYS || fresh)) return value.id;
    const id = value?.id ?? randomBytes(6).toString('base64url');
    if (await jetStream.put(bucket, SENTINEL, { id, at: Date.now() }, revision)) return id;
  }
}

/** False if that kind of claim has been wiped since the epoch. */
export async function areClaimsIntact(
  jetStream: JetStream,
  kind: 'name' | 'key',
  { claims }: Epoch,
): Promise<boolean> {
  const { value } = await jetStream.get<{ id: string }>(kind === 'name' ? NAMES : KEYS, SENTINEL);
  return claims.split('.').includes(value?.id ?? '');
}

export async function prepareStreams(
  jetStream: JetStream,
  { replicas, eventBytes, directoryBytes, outputBytes }: StreamSettings,
  onTrouble: OnTrouble,
): Promise<Epoch> {
  const born = async (config: Parameters<typeof ensure>[1]): Promise<string> =>
    creationTimeOf(await ensure(jetStream, config, replicas, onTrouble)).toString(36);
  const events = await born({
    name: EVENT_STREAM,
    subjects: [subjects.event('*', '*', '>')],
    max_bytes: eventBytes,
    duplicate_window: nanos(DUPLICATE_WINDOW_MS),
  });
  // `Object.keys` forgets the keys' type.
  for (const bucket of Object.keys(BUCKETS) as Bucket[])
    await born(bucketConfig(bucket, directoryBytes));
  const [directory, names, keys] = await Promise.all(
    ([SESSION_REGISTRY, NAMES, KEYS] as const).map((bucket) => sentinelOf(jetStream, bucket)),
  );
  const output =
    outputBytes > 0 &&
    (await born({
      name: OUTPUT_STREAM,
      subjects: [subjects.outputCopy('*', '*', '>')],
      max_bytes: outputBytes,
      max_msgs_per_subject: 1,
    }).catch((error: unknown) => onTrouble(OUTPUT_STREAM, error)));
  return {
    sessions: `${directory}.${events}`,
    claims: `${names}.${keys}`,
    output: output ? `${directory}.${output}` : undefined,
  };
}

// Creates Holdfast's JetStream streams, and derives the epoch by which a node notices that they
// were wiped.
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

/**
 * The key of a bucket's sentinel. It cannot collide with an owner's keys, which all contain a dot.
 */
const SENTINEL = 'epoch';

const DUPLICATE_WINDOW_MS = 120_000;

interface StreamSettings {
  replicas: number;
  eventBytes: number;
  registryBytes: number;
  /** 0 if output is not replicated. */
  outputBytes: number;
}

/**
 * Each field changes when its part of JetStream is wiped. That part must then be replicated again.
 */
export interface Epoch {
  /** Covers the event stream and the session registry. */
  sessions: string;
  /** Covers the claims on names and keys. */
  claims: string;
  /** Covers the output stream. Absent if there is none. */
  output?: string;
}

/** Receives a failure to create or update a stream that the node can work without. */
type OnStreamProblem = (stream: string, error: unknown) => void;

async function ensureStream(
  jetStream: JetStream,
  config: Partial<StreamConfig> & { name: string },
  replicas: number,
  onProblem: OnStreamProblem,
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
  // Limits are only ever raised. Otherwise two nodes with different settings would keep undoing
  // each other.
  const { num_replicas, max_bytes } = info.config;
  const bytes = max_bytes < 0 ? max_bytes : Math.max(max_bytes, config.max_bytes ?? 0);
  if (num_replicas >= replicas && bytes === max_bytes) return info;
  const change = { num_replicas: Math.max(num_replicas, replicas), max_bytes: bytes };
  return streams.update(config.name, change).catch((error: unknown) => {
    onProblem(config.name, error);
    return info;
  });
}

/** The configuration by which the NATS tools recognise a stream as a key-value bucket. */
function bucketConfig(
  bucket: Bucket,
  registryBytes: number,
): Partial<StreamConfig> & { name: string } {
  const limits: { max_bytes?: number; ttl?: number; dropsOldest?: boolean } = BUCKETS[bucket];
  const { max_bytes = registryBytes, ttl = 0, dropsOldest } = limits;
  return {
    name: `KV_${bucket}`,
    subjects: [`$KV.${bucket}.>`],
    max_bytes,
    max_age: nanos(ttl),
    max_msgs_per_subject: 1,
    allow_rollup_hdrs: true,
    deny_delete: true,
    allow_direct: true,
    discard: dropsOldest ? DiscardPolicy.Old : DiscardPolicy.New,
  };
}

/**
 * Returns a random id that is stored in the bucket, and so changes when the bucket is purged or
 * deleted.
 */
async function ensureSentinel(jetStream: JetStream, bucket: Bucket): Promise<string> {
  for (;;) {
    const { value, revision } = await jetStream.get<{ id: string; at: number }>(bucket, SENTINEL);
    // Records in the bucket of keys expire, so its sentinel is rewritten well before that.
    const fresh = value && Math.abs(Date.now() - value.at) < CREATION_KEY_MS / 4;
    if (value && (bucket !== KEYS || fresh)) return value.id;
    const id = value?.id ?? randomBytes(6).toString('base64url');
    if (await jetStream.put(bucket, SENTINEL, { id, at: Date.now() }, revision)) return id;
  }
}

/** Returns false if this bucket of claims has been wiped since `epoch` was read. */
export async function isBucketIntact(
  jetStream: JetStream,
  bucket: typeof NAMES | typeof KEYS,
  epoch: Epoch,
): Promise<boolean> {
  const { value } = await jetStream.get<{ id: string }>(bucket, SENTINEL);
  return value !== undefined && epoch.claims.split('.').includes(value.id);
}

/** Creates a bucket that `prepareStreams` leaves out, unless it exists. */
export async function prepareBucket(
  jetStream: JetStream,
  bucket: Bucket,
  replicas: number,
  onProblem: OnStreamProblem,
): Promise<void> {
  await ensureStream(jetStream, bucketConfig(bucket, 0), replicas, onProblem);
}

/** Creates the missing streams and buckets, and returns the current epoch. */
export async function prepareStreams(
  jetStream: JetStream,
  { replicas, eventBytes, registryBytes, outputBytes }: StreamSettings,
  onProblem: OnStreamProblem,
): Promise<Epoch> {
  const ensureAndIdentify = async (config: Parameters<typeof ensureStream>[1]): Promise<string> =>
    creationTimeOf(await ensureStream(jetStream, config, replicas, onProblem)).toString(36);
  const events = await ensureAndIdentify({
    name: EVENT_STREAM,
    subjects: [subjects.event('*', '*', '>')],
    max_bytes: eventBytes,
    duplicate_window: nanos(DUPLICATE_WINDOW_MS),
  });
  // `Object.keys` loses the keys' type.
  for (const bucket of Object.keys(BUCKETS) as Bucket[])
    if (!('onDemand' in BUCKETS[bucket]))
      await ensureAndIdentify(bucketConfig(bucket, registryBytes));
  const [registry, names, keys] = await Promise.all(
    ([SESSION_REGISTRY, NAMES, KEYS] as const).map((bucket) => ensureSentinel(jetStream, bucket)),
  );
  const output =
    outputBytes > 0 &&
    (await ensureAndIdentify({
      name: OUTPUT_STREAM,
      subjects: [subjects.outputCopy('*', '*', '>')],
      max_bytes: outputBytes,
      max_msgs_per_subject: 1,
    }).catch((error: unknown) => onProblem(OUTPUT_STREAM, error)));
  return {
    sessions: `${registry}.${events}`,
    claims: `${names}.${keys}`,
    output: output ? `${registry}.${output}` : undefined,
  };
}

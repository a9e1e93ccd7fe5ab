// The JSON Schemas that `tools/list` sends. Input schemas use up context in every conversation, so
// they keep only what a model needs to call the tool. Calls are validated against the full zod
// schemas.
import * as z from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;
type ObjectSchema = { type: 'object'; [keyword: string]: unknown };

function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && value !== null;
}

function propertiesOf({ properties = {} }: Schema): [string, Schema][] {
  return Object.entries(properties).flatMap(([name, each]) =>
    isSchema(each) ? [[name, each]] : [],
  );
}

/** Flattens a union on `kind` into one object, whose description lists each kind's fields. */
function flattenUnion(variants: Schema[]): Schema {
  const kinds: string[] = [];
  const kindsByFields = new Map<string, string[]>();
  const properties: Record<string, Schema> = { kind: { type: 'string', enum: kinds } };
  for (const variant of variants) {
    const { kind: tag, ...own } = Object.fromEntries(propertiesOf(variant));
    const kind = String(tag?.const);
    kinds.push(kind);
    for (const [name, each] of Object.entries(own)) properties[name] = compact(each);
    const fields = Object.keys(own)
      .map((name) => (variant.required?.includes(name) ? name : `${name}?`))
      .join();
    if (fields) kindsByFields.set(fields, [...(kindsByFields.get(fields) ?? []), kind]);
  }
  const uses = [...kindsByFields].map(([fields, sharing]) => `${sharing.join('|')}(${fields})`);
  return { type: 'object', description: uses.join(' '), properties, required: ['kind'] };
}

function compact(schema: Schema): Schema {
  const { type, description, items, required, additionalProperties: values } = schema;
  const variants = schema.oneOf ?? schema.anyOf;
  if (variants) {
    const flat = flattenUnion(variants);
    return { ...flat, description: [description, flat.description].filter(Boolean).join(' ') };
  }
  const properties = propertiesOf(schema).map(([name, each]) => [name, compact(each)]);
  return {
    type,
    description,
    enum: schema.enum,
    default: schema.default || undefined,
    items: isSchema(items) && !Array.isArray(items) ? compact(items) : undefined,
    properties: schema.properties && Object.fromEntries(properties),
    additionalProperties: isSchema(values) ? compact(values) : undefined,
    required,
  };
}

export function inputSchemaOf(input: z.ZodObject): ObjectSchema {
  return { ...compact(z.toJSONSchema(input, { io: 'input' })), type: 'object' };
}

/** Omits `$schema`, since clients reject different drafts. The schema means the same in all. */
export function outputSchemaOf(output: z.ZodObject): ObjectSchema {
  return { ...z.toJSONSchema(output), $schema: undefined, type: 'object' };
}

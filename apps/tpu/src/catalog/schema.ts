import { z } from "zod";

const id = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$/, "must be 1 to 63 letters, digits and _.-");
const count = z.int().min(1).max(1_000_000);
/** YAML reads an unquoted 1 or true as something other than text. */
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** An entry may be left empty, which YAML reads as null. */
function byId<Entry extends z.ZodType>(entry: Entry) {
  return z.record(
    id,
    z.preprocess((value) => value ?? {}, entry),
  );
}

const location = z.strictObject({ displayName: z.string().optional() });

const runtimeVersion = z.strictObject({
  image: z.string().min(1).optional(),
  command: z.array(text).min(1).optional(),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/, "must be a variable's name"), text).default({}),
  user: z.int().min(0).default(1000),
  imagePullSecrets: z.array(z.string()).default([]),
});

const acceleratorType = z.strictObject({
  resource: z
    .string()
    .regex(/^[a-z0-9.-]+\/[\w.-]+$/, "must be like nvidia.com/gpu")
    .default("google.com/tpu"),
  hosts: count.max(4096).optional(),
  chipsPerHost: count.optional(),
  topology: z
    .string()
    .regex(/^\d+(x\d+){1,2}$/, "must be like 2x2x1")
    .optional(),
  selectors: z.record(z.string(), text).optional(),
});

const pool = z.strictObject({ location: id, types: z.array(id).min(1), chips: count.optional() });

/** The operator's catalogue file. */
export const catalogSchema = z.strictObject({
  locations: byId(location),
  runtimeVersions: byId(runtimeVersion),
  acceleratorTypes: byId(acceleratorType).default({}),
  pools: z.record(id, pool),
});

export const defaultTypeEntry = acceleratorType.parse({});

export type CatalogFile = z.output<typeof catalogSchema>;
export type Runtime = z.output<typeof runtimeVersion>;

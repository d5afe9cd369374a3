import { z } from "zod";
import { isId } from "../names.ts";

export const MAX_PRIORITY = 1_000_000;
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const id = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$/, "must be 1 to 63 letters, digits and _.-");
const count = wholeNumber(1, 1_000_000);
const userId = wholeNumber(0, 2 ** 31 - 1);
/** YAML reads an unquoted 1 or true as something other than text. */
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const flag = z.union([z.boolean(), z.stringbool()], "must be true or false").default(false);

/** Templates quote numbers, and some programs write 8 as 8.0. */
function wholeNumber(min: number, max: number) {
  const unquoted = (value: unknown) =>
    typeof value === "string" && /^-?\d+(\.0+)?$/.test(value) ? Number(value) : value;
  return z.preprocess(unquoted, z.int().min(min).max(max));
}

/** An entry may be left empty, which YAML reads as null. */
function byId<Entry extends z.ZodType>(entry: Entry) {
  return z.record(
    id,
    z.preprocess((value) => value ?? {}, entry),
  );
}

/** A name, or the start of names followed by a star. */
const pattern = z.string().regex(/^[^*]*\*?$/, "may have a * only at its end");
const quantity = text.pipe(z.string().regex(/^\d+(\.\d+)?(m|[kMGT]|[KMGT]i)?$/, "must be like 4, 500m or 16Gi"));
const priority = wholeNumber(-MAX_PRIORITY, MAX_PRIORITY);

/** Volumes and mounts are written as in Kubernetes, which checks the rest of them. */
const podTemplate = z.strictObject({
  cpu: quantity.optional(),
  memory: quantity.optional(),
  sharedMemory: quantity.optional(),
  serviceAccount: z.string().min(1).optional(),
  fsGroup: userId.optional(),
  secrets: z.array(z.string().min(1)).default([]),
  volumes: z.array(z.looseObject({ name: z.string() })).default([]),
  volumeMounts: z.array(z.looseObject({ name: z.string(), mountPath: z.string() })).default([]),
  tolerations: z
    .array(
      z.strictObject({
        key: z.string().optional(),
        operator: z.enum(["Equal", "Exists"]).optional(),
        value: text.optional(),
        effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
        tolerationSeconds: wholeNumber(0, 2 ** 31 - 1).optional(),
      }),
    )
    .default([]),
});

const location = z.strictObject({ displayName: z.string().optional() });

const runtimeVersion = z.strictObject({
  image: z.string().min(1).optional(),
  command: z.array(text).min(1).optional(),
  env: z.record(z.string().regex(VARIABLE_NAME, "must be a variable's name"), text).default({}),
  user: userId.default(1000),
  group: userId.optional(),
  imagePullSecrets: z.array(z.string()).default([]),
  pod: podTemplate.optional(),
  allowedImages: z.array(pattern).default([]),
  allowedEnv: z.array(pattern).default([]),
});

const acceleratorType = z.strictObject({
  resource: z
    .string()
    .regex(/^[a-z0-9.-]+\/[\w.-]+$/, "must be like nvidia.com/gpu")
    .default("google.com/tpu"),
  hosts: wholeNumber(1, 4096).optional(),
  chipsPerHost: count.optional(),
  topology: z
    .string()
    .regex(/^\d+(x\d+){1,2}$/, "must be like 2x2x1")
    .optional(),
  selectors: z.record(z.string(), text).optional(),
  pod: podTemplate.optional(),
});

const quota = z.strictObject({
  chips: wholeNumber(0, 1_000_000).default(0),
  limit: wholeNumber(0, 1_000_000).optional(),
  maxPriority: priority.optional(),
});

const pool = z.strictObject({
  location: id,
  types: z.array(id).min(1),
  chips: count.optional(),
  quotas: z.record(z.string().refine(isId, "must be a project's id"), quota).default({}),
  maxPriority: priority.optional(),
  backfill: flag,
  autoscale: flag,
  devices: z
    .array(text.pipe(z.string().regex(/^[\w./:-]+$/, "must be one device's number or UUID")))
    .min(1)
    .optional(),
});

/** The operator's catalogue file. */
export const catalogSchema = z.strictObject({
  locations: byId(location),
  runtimeVersions: byId(runtimeVersion),
  acceleratorTypes: byId(acceleratorType).default({}),
  pools: z.record(id, pool),
});

export const defaultTypeEntry = acceleratorType.parse({});
export const defaultRuntimeEntry = runtimeVersion.parse({});

export type CatalogFile = z.output<typeof catalogSchema>;
export type Runtime = z.output<typeof runtimeVersion>;
export type PodTemplate = z.output<typeof podTemplate>;

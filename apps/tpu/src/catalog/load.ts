import { readFile } from "node:fs/promises";
import { messageOf } from "@hexad/errors";
import { Catalog, type DriverName } from "./catalog.ts";
import { catalogSchema } from "./schema.ts";

/** Needs no set-up: its chips are only counted, and its workers idle. */
const BUILT_IN = {
  locations: { "local-a": { displayName: "This machine" } },
  runtimeVersions: { default: {} },
  pools: {
    v4: { location: "local-a", types: ["v4-8", "v4-16", "v4-32"], chips: 16 },
    v6e: { location: "local-a", types: ["v6e-1", "v6e-4", "v6e-8"], chips: 8 },
  },
};

export async function loadCatalog(path: string | undefined, driver: DriverName): Promise<Catalog> {
  if (path === undefined) {
    if (driver === "kubernetes") throw new Error("the kubernetes driver needs a catalogue: set HEXAD_TPU_CATALOG");
    return new Catalog(catalogSchema.parse(BUILT_IN), driver);
  }
  try {
    return parseCatalog(await parseYaml(decode(await readFile(path))), driver);
  } catch (error) {
    const [cause] = messageOf(error).split(":\n");
    throw new Error(`the tpu catalogue ${path} cannot be used: ${cause ?? ""}`, { cause: error });
  }
}

export function parseCatalog(value: unknown, driver: DriverName): Catalog {
  const { data, error } = catalogSchema.safeParse(value);
  if (data) return new Catalog(data, driver);
  const problems = error.issues.map((issue) => {
    const { message } = issue.code === "invalid_key" ? (issue.issues[0] ?? issue) : issue;
    return `${issue.path.join(".") || "the file"}: ${message}`;
  });
  throw new Error(problems.slice(0, 5).join("; "));
}

/** An unquoted 2.10 or 0022 stays text: as a number it would reach a name or a worker in another spelling. */
async function parseYaml(text: string): Promise<unknown> {
  const { parseDocument, visit } = await import("yaml");
  const document = parseDocument(text, { merge: true });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Scalar(_, scalar) {
      const { value, source } = scalar;
      if ((typeof value === "number" || typeof value === "boolean") && String(value) !== source) scalar.value = source;
    },
  });
  return document.toJS();
}

function decode(bytes: Buffer): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

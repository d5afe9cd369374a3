import { gunzipSync } from "node:zlib";
import { Ajv2020 } from "ajv/dist/2020.js";
import type { Answer } from "./http.ts";

interface Operation {
  parameters: { name: string; "x-multi-segment"?: boolean }[];
  responses: Partial<Record<string, { content?: Partial<Record<string, { schema?: object }>> }>>;
}

export interface OpenApiDocument {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, object> };
}

export interface Exchanged {
  method: string;
  path: string;
  answer: Pick<Answer, "status" | "headers" | "bytes">;
}

/** Holds answers against an OpenAPI document. It is stricter than the document in one way: no member may be unknown. */
export class AnswerChecker {
  private readonly ajv = new Ajv2020({
    strict: false,
    validateFormats: false,
    validateSchema: false,
    inlineRefs: false,
  });
  private readonly routes;

  constructor(document: OpenApiDocument) {
    const { paths, components } = structuredClone(document);
    for (const schema of Object.values(components.schemas)) Object.assign(schema, { additionalProperties: false });
    this.ajv.addSchema({ paths, components }, "api");
    this.routes = Object.entries(paths)
      .flatMap(([template, operations]) =>
        Object.entries(operations).map(([method, operation]) => ({
          template,
          method,
          operation,
          pattern: patternOf(template, operation),
        })),
      )
      .sort((a, b) => literalLength(b.template) - literalLength(a.template));
  }

  problemWith({ method, path, answer: { status, headers, bytes } }: Exchanged): string | undefined {
    // OpenAPI leaves these to HTTP.
    if (method === "HEAD" || method === "OPTIONS" || status === 304) return undefined;
    const bare = path.replace(/^https?:\/\/[^/]*|\?.*/gs, "");
    const route = this.routes.find(
      (candidate) => candidate.method === method.toLowerCase() && candidate.pattern.test(bare),
    );
    if (route === undefined) return status < 300 ? "no route is described" : undefined;

    const { responses } = route.operation;
    const code = status in responses || status < 300 ? String(status) : "default";
    const response = responses[code];
    if (response === undefined) return "the status is not described";
    const type = headers["content-type"]?.split(";")[0];
    if (type === undefined && bytes.length === 0) return undefined;
    const described = [type ?? "", "*/*"].find((candidate) => response.content?.[candidate]);
    if (described === undefined) return `${type ?? "a body without a type"} is not described`;
    if (response.content?.[described]?.schema === undefined) return undefined;

    const place = ["paths", route.template, route.method, "responses", code, "content", described, "schema"];
    const pointer = place.map((step) => encodeURIComponent(step.replaceAll("/", "~1"))).join("/");
    const text = (headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes).toString();
    const fits = valuesOf(text, described).every((value) => this.ajv.validate(`api#/${pointer}`, value));
    return fits ? undefined : `${this.ajv.errorsText()} ${JSON.stringify(this.ajv.errors?.[0]?.params)}`;
  }
}

function valuesOf(text: string, type: string): unknown[] {
  if (type === "application/json") return [JSON.parse(text)];
  if (type !== "application/x-ndjson") return [text];
  return text
    .trimEnd()
    .split("\n")
    .map((line): unknown => JSON.parse(line));
}

/** Some APIs ignore letter case, or a slash at the end. */
function patternOf(template: string, { parameters }: Operation): RegExp {
  const source = template.replace(/(\/?)\{(.+?)\}/g, (_, slash: string, name: string) =>
    parameters.some((parameter) => parameter.name === name && parameter["x-multi-segment"])
      ? "(/.*)?"
      : `${slash}[^/]*`,
  );
  return new RegExp(`^${source}/?$`, "is");
}

function literalLength(template: string): number {
  return template.replace(/\{.+?\}/g, "").length;
}

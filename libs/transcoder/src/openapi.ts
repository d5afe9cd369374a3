import type { DescMethod } from "@bufbuild/protobuf";
import { HttpBodySchema } from "@hexad/contracts/google/api/httpbody_pb";
import type { BoundText } from "./bind-fields.ts";
import { commentOn } from "./comments.ts";
import type { Dialect } from "./dialect.ts";
import { JsonSchemas } from "./json-schemas.ts";
import type { JsonSchema } from "./json-style.ts";
import { googleErrorSchema } from "./replies.ts";
import type { Route } from "./route.ts";
import { methodName, type Rule } from "./rules.ts";

const OPENAPI_METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const ANY_BYTES = { "*/*": {} };

interface Operation {
  operationId: string;
  responses: object;
  [member: string]: unknown;
}

/** The parts of an OpenAPI 3.1 document. Several services can add their routes to one. */
export interface ApiDescription {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, JsonSchema> };
}

/** Describes routes from the same rules and dialect that serve them. OpenAPI has no place for custom HTTP methods. */
export function describeRoutes(
  routes: Route[],
  dialect: Dialect,
  { paths, components }: ApiDescription,
  more?: (method: DescMethod) => object,
): void {
  for (const route of routes) {
    const { httpMethod, method } = route.rule;
    if (!OPENAPI_METHODS.includes(httpMethod.toLowerCase())) continue;
    const { path, inPath } = pathOf(route.rule);
    const binding = routes.filter(({ rule }) => rule.method === method).indexOf(route);
    (paths[path] ??= {})[httpMethod.toLowerCase()] = {
      operationId: methodName(method) + (binding > 0 ? `.${binding + 1}` : ""),
      summary: method.name.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`),
      description: commentOn(method),
      parameters: [...inPath, ...parametersOf(route, dialect)],
      requestBody: requestBodyOf(route, dialect, components.schemas),
      responses: responsesOf(route, dialect, components.schemas),
      ...more?.(method),
    };
  }
}

/** A variable of several wildcards becomes a parameter for each, since those of OpenAPI hold no slashes. */
function pathOf({ template: { segments, variables, verb }, pathFields }: Rule): { path: string; inPath: object[] } {
  const inPath: object[] = [];
  const parts = segments.map((segment, i) => {
    if (typeof segment !== "string") return segment.literal;
    const variable = variables.find(({ start, end }) => start <= i && i < end);
    const before = segments[i - 1];
    const name =
      variable?.start === i ? variable.field : typeof before === "object" ? `${before.literal}Id` : `segment${i}`;
    const field = variable?.start === i ? pathFields[variables.indexOf(variable)]?.at(-1) : undefined;
    const about = [field && commentOn(field), segment === "**" && "Its slashes are sent as they are."];
    inPath.push({
      name,
      in: "path",
      required: true,
      description: about.filter(Boolean).join(" ") || undefined,
      schema: { type: "string" },
      ...(segment === "**" && { "x-multi-segment": true }),
    });
    return `{${name}}`;
  });
  return { path: `/${parts.join("/")}${verb && `:${verb}`}`, inPath };
}

function parametersOf({ rule, own, fields }: Route, dialect: Dialect): object[] {
  const inQuery = rule.body === "*" ? [] : fields.parameters().filter(({ field }) => field !== rule.body);
  const credentials = Object.keys(dialect.parameters?.asHeaders ?? {});
  return [
    ...inQuery.map((text) => parameterOf(text, "query")),
    ...Object.entries(own?.bind?.parameters ?? {}).map(([name, schema]) => ({ name, in: "query", schema })),
    ...(own?.bind?.headers ?? []).map((name) => ({ name, in: "header", schema: { type: "string" } })),
    ...credentials.map((name) => ({
      name,
      in: "query",
      description: "A credential, in place of its header.",
      schema: { type: "string" },
    })),
    ...fields.headers().map((text) => parameterOf(text, "header")),
  ];
}

function parameterOf(text: BoundText, place: "query" | "header"): object {
  const { name, required, field } = text;
  return { name, in: place, required, description: commentOn(field), schema: textSchema(text) };
}

function textSchema({ field, schema }: BoundText): JsonSchema {
  if (schema === undefined) return new JsonSchemas({ bareInt64: true }, "request", {}).field(field);
  return field.fieldKind === "list" ? { type: "array", items: schema } : schema;
}

function requestBodyOf({ rule, own, fields }: Route, dialect: Dialect, components: Record<string, JsonSchema>) {
  const { body, method } = rule;
  if (body === undefined) return undefined;
  if (own?.body === "form") {
    const parameters = fields.parameters();
    const schema = {
      type: "object",
      properties: Object.fromEntries(
        parameters.map((text) => [text.name, { description: commentOn(text.field), ...textSchema(text) }]),
      ),
      required: parameters.filter(({ required }) => required).map(({ name }) => name),
    };
    return { content: { "application/x-www-form-urlencoded": { schema } } };
  }
  const message = body === "*" ? method.input : body.message;
  if (own?.body === "raw" || message?.typeName === HttpBodySchema.typeName) return { content: ANY_BYTES };
  const schemas = new JsonSchemas(dialect.json ?? {}, "request", components, ".Input");
  return {
    content: { "application/json": { schema: body === "*" ? schemas.message(method.input) : schemas.field(body) } },
  };
}

function responsesOf(route: Route, dialect: Dialect, components: Record<string, JsonSchema>) {
  const { status = 200, notFoundWhenEmpty } = route.own ?? {};
  const errorSchema = dialect.errors?.schema ?? googleErrorSchema;
  const errorType = errorSchema.type === "string" ? "text/plain" : "application/json";
  return {
    [status]: { description: "Success.", content: status === 204 ? undefined : successOf(route, dialect, components) },
    ...(notFoundWhenEmpty && { 404: { description: "Nothing was found." } }),
    default: { description: "A failure.", content: { [errorType]: { schema: errorSchema } } },
  };
}

function successOf({ rule, own, sendsHttpBody }: Route, dialect: Dialect, components: Record<string, JsonSchema>) {
  const { method, responseBody } = rule;
  if (own?.render?.schema) return { [own.render.contentType]: { schema: own.render.schema } };
  if (sendsHttpBody) return ANY_BYTES;
  const styles = [dialect.json ?? {}, ...(own?.variants ?? []).map(({ json }) => json)];
  const forms = styles.map((style, i) => {
    const schemas = new JsonSchemas(style, "response", components, i === 0 ? "" : `.${method.name}${i}`);
    return responseBody ? schemas.field(responseBody) : schemas.message(method.output);
  });
  const schema = forms.length === 1 ? forms[0] : { anyOf: forms };
  if (method.methodKind === "unary") return { "application/json": { schema } };
  return { "application/x-ndjson": { schema: { type: "object", properties: { result: schema, error: {} } } } };
}

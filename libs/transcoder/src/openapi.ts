import { HttpBodySchema } from "@hexad/contracts/google/api/httpbody_pb";
import type { BoundText } from "./bind-fields.ts";
import type { Dialect } from "./dialect.ts";
import { JsonSchemas } from "./json-schemas.ts";
import type { JsonSchema } from "./json-style.ts";
import { googleErrorSchema } from "./replies.ts";
import type { Route } from "./route.ts";
import { methodName } from "./rules.ts";
import type { Template } from "./template.ts";

const OPENAPI_METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const ANY_BYTES = { "*/*": {} };

/** The parts of an OpenAPI 3.1 document. Several services can add their routes to one. */
export interface ApiDescription {
  paths: Record<string, Record<string, object>>;
  components: { schemas: Record<string, JsonSchema> };
}

/** Describes routes from the same rules and dialect that serve them. OpenAPI has no place for custom HTTP methods. */
export function describeRoutes(routes: Route[], dialect: Dialect, { paths, components }: ApiDescription): void {
  for (const route of routes) {
    const { httpMethod, template, method } = route.rule;
    if (!OPENAPI_METHODS.includes(httpMethod.toLowerCase())) continue;
    const { path, names } = pathOf(template);
    const binding = routes.filter(({ rule }) => rule.method === method).indexOf(route);
    const inPath = names.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } }));
    (paths[path] ??= {})[httpMethod.toLowerCase()] = {
      operationId: methodName(method) + (binding > 0 ? `.${binding + 1}` : ""),
      tags: [method.parent.typeName],
      parameters: [...inPath, ...parametersOf(route, dialect)],
      requestBody: requestBodyOf(route, dialect, components.schemas),
      responses: responsesOf(route, dialect, components.schemas),
    };
  }
}

/** A variable of several wildcards becomes a parameter for each, since those of OpenAPI hold no slashes. */
function pathOf({ segments, variables, verb }: Template): { path: string; names: string[] } {
  const names: string[] = [];
  const parts = segments.map((segment, i) => {
    if (typeof segment !== "string") return segment.literal;
    const variable = variables.find(({ start, end }) => start <= i && i < end);
    const before = segments[i - 1];
    const name =
      variable?.start === i ? variable.field : typeof before === "object" ? `${before.literal}Id` : `segment${i}`;
    names.push(name);
    return `{${name}}`;
  });
  return { path: `/${parts.join("/")}${verb && `:${verb}`}`, names };
}

function parametersOf({ rule, own, fields }: Route, dialect: Dialect): object[] {
  const inQuery = rule.body === "*" ? [] : fields.parameters().filter(({ field }) => field !== rule.body);
  const credentials = Object.keys(dialect.parameters?.asHeaders ?? {});
  return [
    ...inQuery.map((text) => ({ name: text.name, in: "query", required: text.required, schema: textSchema(text) })),
    ...Object.entries(own?.bind?.parameters ?? {}).map(([name, schema]) => ({ name, in: "query", schema })),
    ...(own?.bind?.headers ?? []).map((name) => ({ name, in: "header", schema: { type: "string" } })),
    ...credentials.map((name) => ({ name, in: "query", schema: { type: "string" } })),
    ...fields.headers().map((text) => ({ name: text.name, in: "header", schema: textSchema(text) })),
  ];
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
      properties: Object.fromEntries(parameters.map((text) => [text.name, textSchema(text)])),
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

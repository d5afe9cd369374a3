import { type DescField, type DescMessage, type DescMethod, getOption, hasOption } from "@bufbuild/protobuf";
import { http } from "@hexad/contracts/google/api/annotations_pb";
import type { HttpRule } from "@hexad/contracts/google/api/http_pb";
import { messageOf } from "@hexad/errors";
import { textParser } from "./field-text.ts";
import { parseTemplate, type Template } from "./template.ts";

/** The fields that lead from a request to a value inside it. */
export type FieldPath = DescField[];

/** One google.api.http binding, checked against its RPC. */
export interface Rule {
  method: DescMethod;
  httpMethod: string;
  template: Template;
  /** One for each of the template's variables. */
  pathFields: FieldPath[];
  body?: DescField | "*";
  responseBody?: DescField;
}

export function methodName(method: DescMethod): string {
  return `${method.parent.typeName}.${method.name}`;
}

/** An RPC's bindings. Throws if one of them could never work. */
export function rulesOf(method: DescMethod): Rule[] {
  if (!hasOption(method, http)) return [];
  const rule = getOption(method, http);
  try {
    if (rule.additionalBindings.some((binding) => binding.additionalBindings.length > 0)) {
      throw new Error("additional_bindings cannot nest");
    }
    return [rule, ...rule.additionalBindings].map((binding) => readRule(method, binding));
  } catch (error) {
    throw new Error(`bad HTTP rule on ${methodName(method)}: ${messageOf(error)}`, { cause: error });
  }
}

function readRule(method: DescMethod, { pattern, body, responseBody }: HttpRule): Rule {
  if (method.methodKind === "client_streaming" || method.methodKind === "bidi_streaming") {
    throw new Error("a stream of requests has no REST form");
  }
  if (pattern.case === undefined) throw new Error("it has no path");
  const [httpMethod, path] =
    pattern.case === "custom" ? [pattern.value.kind, pattern.value.path] : [pattern.case.toUpperCase(), pattern.value];
  if (body !== "" && httpMethod === "GET") throw new Error("a GET has no body");
  const template = parseTemplate(path);
  const pathFields = template.variables.map(({ field }) => pathField(method.input, field));
  if (template.variables.some(({ field }) => field === body)) throw new Error(`${body} is in both path and body`);
  return {
    method,
    httpMethod,
    template,
    pathFields,
    body: body === "" ? undefined : body === "*" ? body : fieldNamed(method.input, body),
    responseBody: responseBody === "" ? undefined : fieldNamed(method.output, responseBody),
  };
}

function pathField(input: DescMessage, dotted: string): FieldPath {
  const path: FieldPath = [];
  for (const name of dotted.split(".")) {
    const parent = path.at(-1);
    if (parent && !parent.message) throw new Error(`${parent.name} has no fields`);
    const field = fieldNamed(parent?.message ?? input, name);
    if (field.fieldKind === "list" || field.fieldKind === "map")
      throw new Error(`${name} repeats, so no path holds it`);
    path.push(field);
  }
  if (!path.slice(-1).every(textParser)) throw new Error(`${dotted} is a message, so no path holds it`);
  return path;
}

function fieldNamed(message: DescMessage, name: string): DescField {
  const field = message.fields.find((candidate) => candidate.name === name);
  if (field === undefined) throw new Error(`${message.typeName} has no field "${name}"`);
  return field;
}

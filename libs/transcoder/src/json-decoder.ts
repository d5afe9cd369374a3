import type { DescField, DescMessage, JsonObject, JsonValue } from "@bufbuild/protobuf";
import { FieldMaskSchema, isWrapperDesc } from "@bufbuild/protobuf/wkt";
import { messageOf } from "@hexad/errors";
import type { Dialect } from "./dialect.ts";
import { malformedBody } from "./errors.ts";
import { is64Bit, maskPaths } from "./field-text.ts";
import { fieldStyle, isWellKnown, wireName } from "./json-style.ts";

const MAX_DEPTH = 64;

/** A string, skipped whole, or a number. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^-?\d{16,}$/;

/** A JSON value, and the same with its long integers as strings: JSON.parse rounds those. */
export interface ParsedJson {
  plain: JsonValue;
  exact: JsonValue;
}

export function parseJson(text: string): ParsedJson {
  try {
    const plain = JSON.parse(text) as JsonValue;
    if (!/\d{16}/.test(text)) return { plain, exact: plain };
    const quoted = text.replace(TOKEN, (token) => (LONG_INTEGER.test(token) ? `"${token}"` : token));
    return { plain, exact: JSON.parse(quoted) as JsonValue };
  } catch (error) {
    throw malformedBody(messageOf(error));
  }
}

/** Rewrites JSON in a dialect's spelling as stock proto JSON. What it does not recognise it leaves for fromJson to judge. */
export class JsonNormaliser {
  constructor(private readonly dialect: Dialect) {}

  message(desc: DescMessage, json: ParsedJson, depth = 0): JsonValue {
    const { plain, exact } = json;
    if (depth > MAX_DEPTH) throw malformedBody(`it nests more than ${MAX_DEPTH} messages deep`);
    if (desc.typeName === FieldMaskSchema.typeName && typeof plain === "string") return camelMask(plain);
    if (isWellKnown(desc)) return isWrapperDesc(desc) && is64Bit(desc.fields[0].scalar) ? exact : plain;
    if (!isObject(plain)) return plain;
    const seen = new Set<DescField>();
    return Object.fromEntries(
      members(json).map(([name, member]) => {
        const field = this.fieldOf(desc, name);
        if (field === undefined) return [name, member.plain];
        if (seen.has(field)) throw malformedBody(`${field.name} is given twice`);
        seen.add(field);
        return [field.name, this.field(field, member, depth + 1)];
      }),
    );
  }

  field(field: DescField, json: ParsedJson, depth = 0): JsonValue {
    const { format } = fieldStyle(field, this.dialect.json ?? {});
    if (format?.decode && json.plain !== null) return format.decode(json.plain);
    const element = (item: ParsedJson): JsonValue => {
      if (field.message) return this.message(field.message, item, depth);
      return field.scalar !== undefined && is64Bit(field.scalar) ? item.exact : item.plain;
    };
    if (field.fieldKind === "list") {
      return Array.isArray(json.plain) ? members(json).map(([, item]) => element(item)) : json.plain;
    }
    if (field.fieldKind !== "map") return element(json);
    return isObject(json.plain)
      ? Object.fromEntries(members(json).map(([key, item]) => [key, element(item)]))
      : json.plain;
  }

  private fieldOf(desc: DescMessage, name: string): DescField | undefined {
    const fold = (text: string) => (this.dialect.bodies?.ignoreCase ? text.toLowerCase() : text);
    const wanted = fold(name);
    return desc.fields.find((field) =>
      [field.jsonName, field.name, wireName(field, this.dialect.json ?? {})].some((known) => fold(known) === wanted),
    );
  }
}

/** The paths of the fields that normalised JSON gives, down to the first that is not a plain message. */
export function givenPaths(desc: DescMessage, json: JsonValue): string[] {
  if (!isObject(json)) return [];
  return desc.fields
    .filter(({ name }) => Object.hasOwn(json, name))
    .flatMap((field) => {
      const nested = field.fieldKind === "message" && !isWellKnown(field.message);
      const inner = nested ? givenPaths(field.message, json[field.name] ?? null) : [];
      return inner.length === 0 ? [field.name] : inner.map((path) => `${field.name}.${path}`);
    });
}

function isObject(value: JsonValue): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function members({ plain, exact }: ParsedJson): [string, ParsedJson][] {
  return Object.entries(plain as JsonObject).map(([name, value]) => [
    name,
    { plain: value, exact: (exact as JsonObject)[name] ?? null },
  ]);
}

function camelMask(text: string): string {
  return (
    maskPaths(text)
      ?.join(",")
      .replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()) ?? text
  );
}

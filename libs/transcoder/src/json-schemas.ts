import { type DescEnum, type DescField, type DescMessage, ScalarType } from "@bufbuild/protobuf";
import { isWrapperDesc } from "@bufbuild/protobuf/wkt";
import { commentOn } from "./comments.ts";
import { is64Bit } from "./field-text.ts";
import {
  fieldStyle,
  hasPresence,
  isAlwaysWritten,
  isWellKnown,
  type JsonSchema,
  type JsonStyle,
  wireName,
} from "./json-style.ts";

const WELL_KNOWN: Partial<Record<string, JsonSchema>> = {
  Timestamp: { type: "string", format: "date-time" },
  Duration: { type: "string", pattern: String.raw`^-?\d+(\.\d+)?s$` },
  FieldMask: { type: "string" },
  ListValue: { type: "array" },
  Value: {},
};

/** Describes what JsonEncoder writes in a style or, for requests, what a body in that style may hold. */
export class JsonSchemas {
  constructor(
    private readonly style: JsonStyle,
    private readonly direction: "request" | "response",
    /** Gets each message's schema, under its name and `suffix`. */
    private readonly components: Record<string, JsonSchema>,
    private readonly suffix = "",
  ) {}

  message(desc: DescMessage): JsonSchema {
    if (isWellKnown(desc)) {
      return isWrapperDesc(desc) ? this.scalar(desc.fields[0].scalar) : (WELL_KNOWN[desc.name] ?? { type: "object" });
    }
    const name = desc.typeName + this.suffix;
    if (this.components[name] === undefined) {
      // Before its fields, which may lead back to it.
      this.components[name] = {};
      this.components[name] = { type: "object", title: desc.name, description: commentOn(desc), ...this.members(desc) };
    }
    return { $ref: `#/components/schemas/${name}` };
  }

  field(field: DescField): JsonSchema {
    const { format } = fieldStyle(field, this.style);
    if (format) return format.schema;
    const element = field.enum
      ? this.enumeration(field.enum)
      : field.message
        ? this.message(field.message)
        : this.scalar(field.scalar);
    if (field.fieldKind === "list") return { type: "array", items: element };
    return field.fieldKind === "map" ? { type: "object", additionalProperties: element } : element;
  }

  private members(desc: DescMessage): { properties: Record<string, JsonSchema>; required: string[] } {
    const properties: Record<string, JsonSchema> = {};
    const required: string[] = [];
    const written = this.direction === "response";
    for (const field of desc.fields) {
      const { omit, inline } = written ? fieldStyle(field, this.style) : {};
      if (inline && field.message) {
        const inner = this.members(field.message);
        Object.assign(properties, inner.properties);
        required.push(...inner.required);
      } else if (omit !== "always") {
        const name = wireName(field, this.style);
        const always = written && isAlwaysWritten(field, this.style);
        const schema =
          always && hasPresence(field) ? { anyOf: [this.field(field), { type: "null" }] } : this.field(field);
        properties[name] = { description: commentOn(field), ...schema };
        if (always) required.push(name);
      }
    }
    return { properties, required };
  }

  private enumeration({ values }: DescEnum): JsonSchema {
    return { enum: values.map(({ name, number }) => (this.style.enumsAsNumbers ? number : name)) };
  }

  private scalar(type: ScalarType): JsonSchema {
    if (type === ScalarType.STRING) return { type: "string" };
    if (type === ScalarType.BOOL) return { type: "boolean" };
    if (type === ScalarType.BYTES) return { type: "string", contentEncoding: "base64" };
    if (type === ScalarType.DOUBLE || type === ScalarType.FLOAT) {
      return { anyOf: [{ type: "number" }, { enum: ["NaN", "Infinity", "-Infinity"] }] };
    }
    return is64Bit(type) && !this.style.bareInt64
      ? { type: "string", pattern: String.raw`^-?\d+$` }
      : { type: "integer" };
  }
}

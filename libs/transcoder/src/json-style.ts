import type { DescField, DescMessage, JsonValue, MessageShape } from "@bufbuild/protobuf";
import { FeatureSet_FieldPresence } from "@bufbuild/protobuf/wkt";

/** A JSON Schema. Every hook written in code gives one, since nothing else can say what it writes. */
export type JsonSchema = Record<string, unknown>;

/** Writes a value in a form that stock JSON lacks. */
export interface ValueFormat<Value> {
  schema: JsonSchema;
  /** Returns JSON text. */
  encode(value: Value): string;
  /** Turns the form, in a request's body, into stock proto JSON; null is unset. It throws for what it cannot read. */
  decode?(json: NonNullable<JsonValue>): JsonValue;
}

export interface FieldStyle<Value = never> {
  /** The name on the wire, where the style's rule gives another. */
  name?: string;
  /** Leaves the field out even where defaults are written. */
  omit?: "when-unset" | "always";
  /** Writes a message's fields among those of its parent. */
  inline?: boolean;
  /** The form of the whole field, list or not. */
  format?: ValueFormat<Value>;
}

export interface MessageStyle {
  message: DescMessage;
  /** By the fields' names in TypeScript. */
  fields: Partial<Record<string, FieldStyle>>;
  /** If given, no other field is written. */
  only?: string[];
}

/** How messages look as JSON. With nothing set, it is Google's proto JSON. */
export interface JsonStyle {
  /** shelfNumber (the default), shelf_number or ShelfNumber. */
  names?: "camel" | "snake" | "pascal";
  /** Writes false, 0, "" and [], and null for a field that is not set. */
  writeDefaults?: boolean;
  /** Writes 64-bit integers as bare numbers, with every digit. */
  bareInt64?: boolean;
  enumsAsNumbers?: boolean;
  messages?: MessageStyle[];
}

type FieldName<Desc extends DescMessage> = Exclude<keyof MessageShape<Desc>, `$${string}`> & string;

export function messageStyle<Desc extends DescMessage>(
  message: Desc,
  fields: { [Name in FieldName<Desc>]?: FieldStyle<NonNullable<MessageShape<Desc>[Name]>> },
  only?: FieldName<Desc>[],
): MessageStyle {
  return { message, fields, only };
}

export function fieldStyle(field: DescField, style: JsonStyle): FieldStyle {
  const own = style.messages?.find(({ message }) => message.typeName === field.parent.typeName);
  if (own?.only && !own.only.includes(field.localName)) return { omit: "always" };
  return own?.fields[field.localName] ?? {};
}

export function wireName(field: DescField, style: JsonStyle): string {
  const { name } = fieldStyle(field, style);
  if (name !== undefined) return name;
  if (style.names === "snake") return field.name;
  return style.names === "pascal" ? field.jsonName.charAt(0).toUpperCase() + field.jsonName.slice(1) : field.jsonName;
}

/** Whether the field is written even when it is not set: as its default or, if it has presence, as null. */
export function isAlwaysWritten(field: DescField, style: JsonStyle): boolean {
  return style.writeDefaults === true && !field.oneof && !fieldStyle(field, style).omit;
}

export function hasPresence(field: DescField): boolean {
  return field.presence !== FeatureSet_FieldPresence.IMPLICIT;
}

/** Google's own types, whose JSON is not an object of their fields. */
export function isWellKnown(message: DescMessage): boolean {
  return message.typeName.startsWith("google.protobuf.");
}

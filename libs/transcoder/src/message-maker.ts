import { create, type DescField, type DescMessage, type Message, ScalarType } from "@bufbuild/protobuf";
import { FeatureSet_FieldPresence } from "@bufbuild/protobuf/wkt";
import { isWellKnown } from "./json-style.ts";

/** Does what `create(desc, init)` does. */
export type Maker = (init?: object) => Message;

const makers = new Map<DescMessage, Maker>();

/**
 * Compiles `create` for one type into an object literal, which V8 makes several times as fast as a walk over the
 * descriptor. The source text holds only the descriptor's own names.
 */
export function makerOf(desc: DescMessage): Maker {
  const known = makers.get(desc);
  if (known) return known;
  const plain: Maker = (init) => create(desc, init as Message);
  // A type that contains itself finds this one.
  makers.set(desc, plain);
  if (!desc.fields.every(isCompilable) || desc.file.proto.syntax !== "proto3") return plain;

  const zero = create(desc) as unknown as Record<string, unknown>;
  const inner: Maker[] = [];
  const converted = (field: DescField, value: string) => {
    if (field.scalar === ScalarType.BYTES) return `(Array.isArray(${value}) ? new Uint8Array(${value}) : ${value})`;
    return field.message && field.fieldKind !== "map"
      ? `inner[${inner.push(makerOf(field.message)) - 1}](${value})`
      : value;
  };
  const always: string[] = [];
  const whenGiven: string[] = [];
  for (const field of desc.fields) {
    const name = JSON.stringify(field.localName);
    const given =
      field.fieldKind === "list" && field.listKind === "message"
        ? `v.map((item) => ${converted(field, "item")})`
        : converted(field, "v");
    if (field.presence === FeatureSet_FieldPresence.IMPLICIT) {
      always.push(`${name}: (v = init[${name}]) == null ? ${literalOf(zero[field.localName])} : ${given}`);
    } else {
      whenGiven.push(`if ((v = init[${name}]) != null) message[${name}] = ${given};`);
    }
  }
  const typeName = JSON.stringify(desc.typeName);
  const source = `return (init = {}) => {
    if (init.$typeName === ${typeName}) return init;
    let v;
    const message = { $typeName: ${typeName}, ${always.join(", ")} };
    ${whenGiven.join("\n")}
    return message;
  }`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  const compiled = (new Function("inner", source) as (inner: Maker[]) => Maker)(inner);
  makers.set(desc, compiled);
  return compiled;
}

/** The rarer shapes are left to `create`. */
function isCompilable({ oneof, message, fieldKind, scalar }: DescField): boolean {
  if (oneof) return false;
  if (fieldKind === "map" && message) return false;
  if (fieldKind !== "scalar" && scalar === ScalarType.BYTES) return false;
  return !message || !isWellKnown(message) || /\.(Timestamp|Duration|Any)$/.test(message.typeName);
}

function literalOf(zero: unknown): string {
  if (zero instanceof Uint8Array) return "new Uint8Array(0)";
  return typeof zero === "bigint" ? "0n" : JSON.stringify(zero);
}

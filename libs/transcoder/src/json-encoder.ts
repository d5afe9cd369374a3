import {
  type DescEnum,
  type DescField,
  type DescMessage,
  isFieldSet,
  isMessage,
  type Message,
  type Registry,
  ScalarType,
  toJsonString,
} from "@bufbuild/protobuf";
import { isWrapperDesc } from "@bufbuild/protobuf/wkt";
import { is64Bit } from "./field-text.ts";
import { fieldStyle, hasPresence, isAlwaysWritten, isWellKnown, type JsonStyle, wireName } from "./json-style.ts";

export type Encode<Value> = (value: Value) => string;

type Fields = Record<string, unknown>;

/** Writes `"name":value`, after a comma unless it is the first, or nothing. */
type Member = (message: Message, first: boolean) => string;

/** Compiles a style into functions that write JSON text, so that a request pays for no look-ups. */
export class JsonEncoder {
  private readonly compiled = new Map<DescMessage, Encode<Message>>();

  constructor(
    private readonly style: JsonStyle,
    private readonly registry?: Registry,
  ) {}

  message(desc: DescMessage): Encode<Message> {
    const known = this.compiled.get(desc);
    if (known) return known;
    if (isWellKnown(desc)) {
      const options = { registry: this.registry, enumAsInteger: this.style.enumsAsNumbers ?? false };
      return (message) => toJsonString(desc, message, options);
    }
    const members: Member[] = [];
    const encode: Encode<Message> = (message) => {
      let text = "";
      for (const member of members) text += member(message, text === "");
      return `{${text}}`;
    };
    // Before its fields, which may lead back to it.
    this.compiled.set(desc, encode);
    for (const field of desc.fields) {
      if (fieldStyle(field, this.style).omit !== "always") members.push(this.member(field));
    }
    return encode;
  }

  /** Writes one field of a message as a whole document, for `response_body`. */
  field(field: DescField): Encode<Message> {
    const encode = this.value(field);
    const absent = field.fieldKind === "message" && !isWellKnown(field.message) ? "{}" : "null";
    return (message) => (hasPresence(field) && !isFieldSet(message, field) ? absent : encode(read(message, field)));
  }

  private member(field: DescField): Member {
    const label = `${JSON.stringify(wireName(field, this.style))}:`;
    const laterLabel = `,${label}`;
    const encode = this.value(field);
    const isSet = presenceTest(field);
    if (fieldStyle(field, this.style).inline) {
      if (field.fieldKind !== "message") throw new Error(`${field.name} is no message, so it cannot be inline`);
      return (message, first) => {
        const members = isSet(message) ? encode(read(message, field)).slice(1, -1) : "";
        return first || members === "" ? members : `,${members}`;
      };
    }
    const always = isAlwaysWritten(field, this.style);
    const writesDefault = always && !hasPresence(field);
    return (message, first) => {
      if (writesDefault || isSet(message)) return (first ? label : laterLabel) + encode(read(message, field));
      return always ? `${first ? label : laterLabel}null` : "";
    };
  }

  private value(field: DescField): Encode<unknown> {
    const { format } = fieldStyle(field, this.style);
    if (format) return (value) => format.encode(value as never);
    const element = this.element(field);
    if (field.fieldKind === "list") {
      return (list) => {
        let text = "";
        for (const item of list as unknown[]) text += text === "" ? element(item) : `,${element(item)}`;
        return `[${text}]`;
      };
    }
    if (field.fieldKind !== "map") return element;
    return (map) => {
      const entries = Object.entries(map as Fields).map(([key, value]) => `${JSON.stringify(key)}:${element(value)}`);
      return `{${entries.join(",")}}`;
    };
  }

  private element(field: DescField): Encode<unknown> {
    if (field.enum) return this.enumeration(field.enum);
    if (!field.message) return this.scalar(field.scalar);
    // protobuf-es holds a Struct as plain JSON, and most wrappers as their bare value.
    if (field.message.typeName === "google.protobuf.Struct") return (value) => JSON.stringify(value);
    if (!isWrapperDesc(field.message)) return this.message(field.message) as Encode<unknown>;
    const scalar = this.scalar(field.message.fields[0].scalar);
    return (value) => scalar(isMessage(value) ? (value as Fields).value : value);
  }

  private enumeration(desc: DescEnum): Encode<unknown> {
    if (desc.typeName === "google.protobuf.NullValue") return () => "null";
    const names = new Map<unknown, string>(desc.values.map(({ number, name }) => [number, `"${name}"`]));
    return this.style.enumsAsNumbers ? String : (value) => names.get(value) ?? String(value);
  }

  private scalar(type: ScalarType): Encode<unknown> {
    if (type === ScalarType.STRING) return (value) => quoted(value as string);
    if (type === ScalarType.BYTES) return (value) => `"${Buffer.from(value as Uint8Array).toString("base64")}"`;
    if (is64Bit(type)) return this.style.bareInt64 ? String : (value) => `"${String(value)}"`;
    if (type !== ScalarType.DOUBLE && type !== ScalarType.FLOAT) return String;
    return (value) => (Number.isFinite(value) ? String(value) : `"${String(value)}"`);
  }
}

/** Most text needs no escape, and JSON.stringify takes long to find that out. */
function quoted(text: string): string {
  return /[^ !#-[\]-~]/.test(text) ? JSON.stringify(text) : `"${text}"`;
}

function read(message: Message, field: DescField): unknown {
  const fields = message as unknown as Fields;
  return field.oneof ? (fields[field.oneof.localName] as Fields).value : fields[field.localName];
}

/** isFieldSet, without its look-ups for the commonest kinds. */
function presenceTest(field: DescField): (message: Message) => boolean {
  if (field.fieldKind === "list") return (message) => (read(message, field) as unknown[]).length > 0;
  const isText = field.fieldKind === "scalar" && field.scalar === ScalarType.STRING;
  if (isText && !hasPresence(field)) return (message) => read(message, field) !== "";
  return (message) => isFieldSet(message, field);
}

// A Buf plugin. Generated descriptors have no comments, so this writes them out by full name, for OpenAPI.
import { buffer } from "node:stream/consumers";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  CodeGeneratorRequestSchema,
  CodeGeneratorResponse_Feature,
  CodeGeneratorResponseSchema,
} from "@bufbuild/protobuf/wkt";

/** A comment's place is a path of field numbers and indexes in descriptor.proto. These lead to what is described. */
const STEPS = {
  "google.protobuf.FileDescriptorProto": { 4: "messageType", 5: "enumType", 6: "service" },
  "google.protobuf.DescriptorProto": { 2: "field", 3: "nestedType", 4: "enumType" },
  "google.protobuf.EnumDescriptorProto": { 2: "value" },
  "google.protobuf.ServiceDescriptorProto": { 2: "method" },
};

function nameAt(parent, name, [field, index, ...rest]) {
  if (field === undefined) return name;
  const child = parent[STEPS[parent.$typeName]?.[field]]?.[index];
  return child && nameAt(child, `${name}.${child.name}`, rest);
}

const { protoFile } = fromBinary(CodeGeneratorRequestSchema, await buffer(process.stdin));
const comments = {};
for (const file of protoFile.filter(({ name }) => /^(hexad|google\/cloud\/tpu)\//.test(name))) {
  for (const { path, leadingComments } of file.sourceCodeInfo?.location ?? []) {
    const name = leadingComments && nameAt(file, file.package, path);
    if (name)
      comments[name] = leadingComments
        .trim()
        .replace(/ *\n */g, "\n")
        .replace(/(?<!\n)\n(?!\n)/g, " ");
  }
}

// A route is read alone, so a comment that only points at a field of the same name takes that one's text.
for (const [name, comment] of Object.entries(comments)) {
  const other = /^As in (\w+)\.$/.exec(comment)?.[1];
  if (other) comments[name] = comments[name.replace(/\w+(?=\.\w+$)/, other)] ?? comment;
}

// As one string, which costs nothing at start-up.
const content = `export const commentsJson: string = ${JSON.stringify(JSON.stringify(comments))};\n`;
const supportedFeatures = BigInt(CodeGeneratorResponse_Feature.PROTO3_OPTIONAL);
const response = create(CodeGeneratorResponseSchema, { supportedFeatures, file: [{ name: "comments.ts", content }] });
process.stdout.write(toBinary(CodeGeneratorResponseSchema, response));

import type { DescEnumValue, DescField, DescMessage, DescMethod, DescService } from "@bufbuild/protobuf";
import { commentsJson } from "@hexad/contracts/comments";

let comments: Partial<Record<string, string>> | undefined;

/** What the .proto file says above a definition. */
export function commentOn(
  desc: DescService | DescMethod | DescMessage | DescField | DescEnumValue,
): string | undefined {
  comments ??= JSON.parse(commentsJson) as Record<string, string>;
  return comments["typeName" in desc ? desc.typeName : `${desc.parent.typeName}.${desc.name}`];
}

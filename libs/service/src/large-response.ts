import type { Message } from "@bufbuild/protobuf";

/** A response that takes long to encode. Its parts are messages of its own type, which Protobuf merges into it. */
export interface LargeResponse extends Message {
  inParts(): Iterable<Message>;
}

export function isLargeResponse(response: Message): response is LargeResponse {
  return "inParts" in response;
}

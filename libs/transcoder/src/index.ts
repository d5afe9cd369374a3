export { parseForm } from "./bind-body.ts";
export {
  type CorsPolicy,
  type Dialect,
  type FieldSource,
  type MethodDialect,
  methodDialect,
  type RestReply,
  type RestRequest,
} from "./dialect.ts";
export { startDeadline, timeoutMsOf } from "./deadline.ts";
export { bodyOf, httpStatusOf, jsonReply, textReply } from "./replies.ts";
export { clientTooSlow, deadlineExceeded } from "./errors.ts";
export { type Chunk, drainOf, Exchange, isBodiless, type RestExchange } from "./exchange.ts";
export { uint64Parser } from "./field-text.ts";
export { JsonEncoder } from "./json-encoder.ts";
export { type JsonSchema, type JsonStyle, messageStyle, type ValueFormat } from "./json-style.ts";
export { makerOf } from "./message-maker.ts";
export { NodeExchange, type NodeRequest, type NodeResponse } from "./node-exchange.ts";
export type { ApiDescription } from "./openapi.ts";
export { type RestCall, Transcoder } from "./transcoder.ts";
export { takeTurn } from "./turns.ts";

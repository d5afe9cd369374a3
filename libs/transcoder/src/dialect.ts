import type { IncomingHttpHeaders } from "node:http";
import type { DescMethod, DescService, MessageShape, Registry } from "@bufbuild/protobuf";
import type { ConnectError } from "@connectrpc/connect";
import type { Parameter } from "./escapes.ts";
import type { JsonSchema, JsonStyle } from "./json-style.ts";
import type { RoutingRules } from "./router.ts";

export interface RestRequest {
  readonly method: string;
  /** As sent: not decoded, not normalised. */
  readonly path: string;
  /** What follows the question mark, as sent. */
  readonly query: string;
  readonly headers: IncomingHttpHeaders;
  /** Empty until the query has been parsed, and if it cannot be. */
  readonly parameters: readonly Parameter[];
}

export interface RestReply {
  status: number;
  /** By lower-case name. Content-Length is added. */
  headers: Record<string, string>;
  /** A body that lies in several buffers need not be joined. */
  body?: string | Uint8Array | Uint8Array[];
  /** In place of a body that is too large to make at once. Other requests are served between its pieces. */
  pieces?: Iterable<string | Uint8Array>;
}

/** Opens a route to pages of any origin. */
export interface CorsPolicy {
  allowHeaders: string[];
  exposeHeaders?: string[];
  maxAgeSeconds: number;
}

/** Where a request field comes from, in place of the query parameter of its own name. */
export interface FieldSource<Value = unknown> {
  /** The names that it has in the query, or in a form. */
  parameters?: string[];
  /** Header names in lower case. The first one present counts, and only if no parameter does. */
  headers?: string[];
  /** The request must give it, if only as empty text: for a list, where an RPC cannot tell none from empty. */
  required?: boolean;
  /** Reads the text, where the field's type does not say how. Undefined means that the text is bad. */
  parser?: { schema: JsonSchema; expected: string; parse(text: string): Value | undefined };
}

type Input<Method extends DescMethod> = MessageShape<Method["input"]>;
type Output<Method extends DescMethod> = MessageShape<Method["output"]>;

/** What one RPC's routes do differently. */
export interface MethodDialect<Method extends DescMethod = DescMethod> {
  method: Method;

  sources?: { [Name in keyof Input<Method>]?: FieldSource<Input<Method>[Name]> };
  /** Fills fields in code, after all else is bound: for parameters that do not map to one field each. */
  bind?: {
    /** What it reads, by name. */
    parameters: Record<string, JsonSchema>;
    headers?: string[];
    apply(input: Input<Method>, request: RestRequest, body: Uint8Array | undefined): void;
  };
  /** "form": URL-encoded parameters. "raw": the bytes as sent, into the bytes field that the rule names as its body. */
  body?: "form" | "raw";
  maxBodyBytes?: number;
  /** For a form that holds a long list. The default is 1,000. */
  maxFormParameters?: number;

  /** In place of 200. With 204 there is no body. */
  status?: number;
  /** Answers 404, with no body, where the `response_body` list is empty. */
  notFoundWhenEmpty?: boolean;
  /** Other styles, for the requests that they apply to. */
  variants?: { applies(input: Input<Method>, request: RestRequest): boolean; json: JsonStyle }[];
  /** Makes the reply in code, or amends the one that `stock` would give. */
  render?: {
    contentType: string;
    /** Absent: the body is the stock one. */
    schema?: JsonSchema;
    reply(
      output: Output<Method>,
      context: { input: Input<Method>; request: RestRequest; stock(): RestReply },
    ): RestReply;
  };
  cors?: CorsPolicy;
}

/** What a documented REST API does differently from stock transcoding. An empty dialect is Google's canonical JSON. */
export interface Dialect {
  routing?: RoutingRules;
  /** A POST with X-HTTP-Method-Override counts as that method. For GET, its body is a form that holds the query. */
  methodOverride?: boolean;
  /** Stock services whose own annotations name paths that this API does not have. */
  unrouted?: DescService[];
  parameters?: {
    /** How they are spelt, if not as in JSON. */
    names?: JsonStyle["names"];
    ignoreUnknown?: boolean;
    ignoreCase?: boolean;
    /** A field without a source is no parameter, so the API has only those that it documents. */
    onlySources?: boolean;
    /** Of a parameter that is given twice, the first value counts. Otherwise two different values are refused. */
    firstWins?: boolean;
    /** A boolean parameter with no value is true. */
    switches?: boolean;
    /** Parameters that stand for a header, by name: how a credential in the query reaches the policies. */
    asHeaders?: Record<string, string>;
  };
  bodies?: {
    ignoreUnknown?: boolean;
    ignoreCase?: boolean;
    /** Reads JSON whatever Content-Type says. */
    ignoreContentType?: boolean;
    /**
     * Takes what Google's servers take beyond canonical JSON: JSON5's syntax, line breaks in strings, one item for a
     * list, durations and timestamps as objects, quoted booleans, and enums' values in any case.
     */
    lenient?: boolean;
  };
  json?: JsonStyle;
  /** The types that may be inside an Any. */
  registry?: Registry;
  methods?: MethodDialect[];
  /** The policy of every route without its own, and of paths that match no route. */
  cors?: CorsPolicy;
  /** The error for a request that no route takes, where it is not the usual 404 or 405. */
  unmatched?(request: RestRequest): ConnectError | undefined;
  /** The API's own error shape. `status` is the standard one for the error; the error's headers are added. */
  errors?: { schema: JsonSchema; reply(error: ConnectError, status: number, request: RestRequest): RestReply };
  /** Sees every unary reply and every error last, for what holds across the API: twin headers, pretty printing. */
  finish?(reply: RestReply, request: RestRequest): RestReply;
}

/** Checks a method's hooks against its own message types. */
export function methodDialect<Method extends DescMethod>(
  method: Method,
  dialect: Omit<MethodDialect<Method>, "method">,
): MethodDialect {
  return { method, ...dialect };
}

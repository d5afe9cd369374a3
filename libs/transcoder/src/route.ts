import type { Message } from "@bufbuild/protobuf";
import { reflect } from "@bufbuild/protobuf/reflect";
import { type HttpBody, HttpBodySchema } from "@hexad/contracts/google/api/httpbody_pb";
import { type BindBody, bodyBinder } from "./bind-body.ts";
import { FieldBinder } from "./bind-fields.ts";
import type { CorsPolicy, Dialect, MethodDialect, RestReply, RestRequest } from "./dialect.ts";
import { type Encode, JsonEncoder } from "./json-encoder.ts";
import type { JsonStyle } from "./json-style.ts";
import { type Maker, makerOf } from "./message-maker.ts";
import { jsonReply } from "./replies.ts";
import type { Rule } from "./rules.ts";

const DEFAULT_MAX_BODY_BYTES = 1 << 20;

/** A rule compiled with its dialect: from the parts of a request to a message, and from a message to a reply. */
export class Route {
  readonly cors: CorsPolicy | undefined;
  /** Undefined if the route takes no body. */
  readonly maxBodyBytes: number | undefined;
  /** Whether the body is taken as sent, whatever Content-Encoding says. */
  readonly takesRawBody: boolean;
  /** Whether responses are google.api.HttpBody, which is sent as it is. */
  readonly sendsHttpBody: boolean;
  readonly own: MethodDialect | undefined;
  readonly fields: FieldBinder;

  private readonly makeInput: Maker;
  private readonly bindBody: BindBody | undefined;
  private readonly encodeUsual: Encode<Message>;
  private readonly encodeVariants: Encode<Message>[];

  constructor(
    readonly rule: Rule,
    dialect: Dialect,
  ) {
    const { method, responseBody } = rule;
    const own = dialect.methods?.find((candidate) => candidate.method === method);
    if (own?.notFoundWhenEmpty && responseBody?.fieldKind !== "list") {
      throw new Error("notFoundWhenEmpty needs a list as the response_body");
    }
    const compile = (style: JsonStyle) => {
      const encoder = new JsonEncoder(style, dialect.registry);
      return responseBody ? encoder.field(responseBody) : encoder.message(method.output);
    };
    this.own = own;
    this.makeInput = makerOf(method.input);
    this.cors = own?.cors ?? dialect.cors;
    this.fields = new FieldBinder(rule, dialect, own);
    this.bindBody = bodyBinder(rule, dialect, own, this.fields);
    this.maxBodyBytes = this.bindBody && (own?.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES);
    this.takesRawBody = own?.body === "raw";
    this.sendsHttpBody = (responseBody ? responseBody.message : method.output)?.typeName === HttpBodySchema.typeName;
    this.encodeUsual = compile(dialect.json ?? {});
    this.encodeVariants = own?.variants?.map(({ json }) => compile(json)) ?? [];
  }

  /** Later sources win: headers, body, query, path. */
  bind(request: RestRequest, pathValues: string[], body: Buffer | undefined): Message {
    const input = reflect(this.rule.method.input, this.makeInput());
    this.fields.bindHeaders(input, request.headers);
    if (body) this.bindBody?.(input, body, request.headers["content-type"]);
    this.fields.bindParameters(input, request.parameters, "query");
    this.fields.bindPath(input, pathValues);
    this.own?.bind?.apply(input.message, request, body);
    this.fields.checkRequired(input);
    return input.message;
  }

  reply(output: Message, input: Message, request: RestRequest): RestReply {
    const render = this.own?.render;
    if (render === undefined) return this.stockReply(output, input, request);
    return render.reply(output, { input, request, stock: () => this.stockReply(output, input, request) });
  }

  encode(output: Message, input: Message, request: RestRequest): string {
    const variant = this.own?.variants?.findIndex((candidate) => candidate.applies(input, request)) ?? -1;
    return (variant < 0 ? this.encodeUsual : (this.encodeVariants[variant] ?? this.encodeUsual))(output);
  }

  httpBody(output: Message): { contentType: string; data: Uint8Array } {
    const { contentType, data = new Uint8Array() } = (this.responsePart(output) ?? {}) as Partial<HttpBody>;
    return { contentType: contentType || "application/octet-stream", data };
  }

  private stockReply(output: Message, input: Message, request: RestRequest): RestReply {
    const status = this.own?.status ?? 200;
    if (status === 204) return { status, headers: {} };
    if (this.own?.notFoundWhenEmpty && (this.responsePart(output) as unknown[]).length === 0) {
      return { status: 404, headers: {} };
    }
    if (!this.sendsHttpBody) return jsonReply(status, this.encode(output, input, request));
    const { contentType, data } = this.httpBody(output);
    return { status, headers: { "content-type": contentType }, body: data };
  }

  private responsePart(output: Message): unknown {
    const { responseBody } = this.rule;
    return responseBody ? (output as unknown as Record<string, unknown>)[responseBody.localName] : output;
  }
}

import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { DescMethod, Message } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { Level } from "@hexad/contracts/hexad/api/v1/access_pb";
import { isApiError, messageOf } from "@hexad/errors";
import type { AuditNote, Principal, RequestContext } from "@hexad/service";
import type { Exchange } from "@hexad/transcoder";
import type { Logger } from "pino";
import { internalError } from "./errors.ts";
import type { PublicUrlResolver } from "./public-url.ts";
import { denialOf } from "./roles.ts";

export type Protocol = "rest" | "connect" | "grpc" | "grpc-web";

/** A service's name and address. */
export interface ServiceInfo {
  name: string;
  urls: PublicUrlResolver;
}

export interface SharedByRequests {
  log: Logger;
  memoryBudget: {
    reserve(request: ServerRequest, bytes: number): Promise<() => void>;
    share(request: ServerRequest, object: object, bytes: number): void;
  };
}

/** A request's place in the replica, which the load shedder gives it. */
export interface RequestSlot {
  readonly isQueued: boolean;
  readonly since: number;
  charge(bytes: number): void;
  leaveQueue(refusal: Error): void;
  leaveSeats(): void;
  release(): void;
}

/** What Connect throws while it reads a caller's stream: the caller's own doing. */
const CALLER_FAULTS = new Set([Code.InvalidArgument, Code.ResourceExhausted, Code.Canceled, Code.Aborted]);

/** What a caller's own request id may be. It goes into logs and a header as it is. */
const REQUEST_ID = /^[\w.:=/+-]{1,128}$/;
const PROCESS_ID = randomBytes(6).toString("hex");
let requests = 0;

/** One request as the server follows it: the handler's context, and what is measured and logged at its end. */
export class ServerRequest<Wire extends Exchange = Exchange> implements RequestContext {
  readonly startedAt = performance.now();
  /** The caller's X-Request-Id, or a new one. */
  readonly id: string;
  /** Read at once, since a socket forgets it when it closes. */
  private readonly peer: string;
  method?: DescMethod;
  principal: Principal | undefined;
  /** What the request does: its RPC's level, unless the handler has required a higher one. */
  level = Level.UNSPECIFIED;
  /** Why the caller's role does not allow it. The body is still read, so that the audit trail has the target. */
  denial?: ConnectError;
  /** Its first message, once that is decoded. */
  input?: Message;
  auditNote?: AuditNote;
  /** The interceptors' `after` steps, until they have run. */
  afterSteps?: ((request: ServerRequest, input?: Message, output?: Message) => void)[];
  /** How the request ended. Undefined if its message was refused before any handler ran. */
  outcome?: Code | "ok";
  /** What the caller was told, if the call failed. */
  failure?: ConnectError;
  /** Its place in the queue, or among the requests that are being worked on. */
  slot?: RequestSlot;
  /** How long it waited for its turn, during which its body was not read. */
  queuedMs = 0;
  /** Its index among the requests in progress. */
  index = -1;
  /** Whether the handler has said that it only waits. */
  isIdle = false;
  /** The size of an RPC's answer so far. REST has the exchange's `sentBytes`. */
  answerBytes = 0;
  /** The size of a gRPC call's body, which no header gives. */
  bodyBytes = 0;
  /** What `reserveMemory` has granted it. */
  reservedBytes = 0;
  /** The objects that it holds together with other requests. */
  sharedObjects?: Set<object>;
  /** Why an interceptor turned an RPC away. */
  refusal?: ConnectError;
  /** Connect's own signal, which also knows an RPC's deadline. */
  rpcSignal?: AbortSignal;
  /** Since when a handler has been waiting for the next message of the caller's stream. */
  waitingSince?: number;

  constructor(
    readonly exchange: Wire,
    readonly service: ServiceInfo,
    readonly protocol: Protocol,
    private readonly shared: SharedByRequests,
  ) {
    const given = exchange.headers["x-request-id"];
    this.id = typeof given === "string" && REQUEST_ID.test(given) ? given : `${PROCESS_ID}-${++requests}`;
    exchange.requestId = this.id;
    this.peer = exchange.socket?.remoteAddress ?? "";
  }

  get headers(): IncomingHttpHeaders {
    return this.exchange.headers;
  }

  get baseUrl(): string {
    return this.service.urls.baseUrl(this.exchange);
  }

  get address(): string {
    return this.service.urls.clientAddress(this.exchange, this.peer);
  }

  get signal(): AbortSignal {
    return this.rpcSignal ?? this.exchange.signal;
  }

  requireLevel(level: Level): void {
    this.level = level;
    this.denial = denialOf(this.principal, level);
    if (this.denial) throw this.denial;
  }

  noteForAudit(note: AuditNote): void {
    this.auditNote = { ...this.auditNote, ...note };
  }

  runAfterSteps(output?: Message): void {
    const { afterSteps, input } = this;
    if (afterSteps === undefined) return;
    this.afterSteps = this.input = undefined;
    for (const after of afterSteps) after(this, input, output);
  }

  markIdle(): void {
    this.isIdle = true;
    this.releaseSlot();
  }

  reserveMemory(bytes: number): Promise<() => void> {
    this.slot?.charge(bytes);
    return this.shared.memoryBudget.reserve(this, Math.ceil(bytes));
  }

  shareMemory(object: object, bytes: number): void {
    this.shared.memoryBudget.share(this, object, bytes);
  }

  releaseSlot(): void {
    this.slot?.release();
    this.slot = undefined;
  }

  /** What the caller may see of a failure. Anything unexpected is logged here, once, and leaves as a bare `internal`. */
  fail(error: unknown): ConnectError {
    // The interceptor chain and the transport may each report the same failure.
    if (this.failure !== undefined && error === this.failure) return this.failure;
    const failure = (this.failure = this.denial ?? this.disclose(error));
    this.outcome = failure.code;
    this.runAfterSteps();
    return failure;
  }

  private disclose(error: unknown): ConnectError {
    if (isApiError(error)) return error;
    if (this.exchange.aborted) return this.exchange.aborted;
    if (this.rpcSignal?.aborted) return ConnectError.from(this.rpcSignal.reason, Code.Canceled);
    // A copy, since a client's error would relay the headers of whoever sent it.
    if (error instanceof ConnectError && CALLER_FAULTS.has(error.code))
      return new ConnectError(error.rawMessage, error.code);
    // The stack alone: an error's other properties may hold users' data.
    const stack = error instanceof Error ? error.stack : undefined;
    this.shared.log.error(
      { service: this.service.name, rpc: this.method?.name, requestId: this.id, stack },
      messageOf(error),
    );
    return internalError();
  }
}

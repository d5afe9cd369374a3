import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { DescMethod } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { isApiError, messageOf } from "@hexad/errors";
import type { Exchange } from "@hexad/transcoder";
import type { Logger } from "pino";
import type { Call, Caller } from "./definition.ts";
import { internalError } from "./errors.ts";
import type { Origin } from "./origin.ts";

export type Protocol = "rest" | "connect" | "grpc" | "grpc-web";

/** A service's name and address. */
export interface Site {
  service: string;
  origin: Origin;
}

/** What Connect throws while it reads a caller's stream: the caller's own doing. */
const CALLER_FAULTS = new Set([Code.InvalidArgument, Code.ResourceExhausted, Code.Canceled, Code.Aborted]);

/** What a caller's own request id may be. It goes into logs and a header as it is. */
const REQUEST_ID = /^[\w.:=/+-]{1,128}$/;
const PROCESS_ID = randomBytes(6).toString("hex");
let visits = 0;

/** One request as the server follows it: the handler's Call, and what is measured and logged at its end. */
export class Visit<Wire extends Exchange = Exchange> implements Call {
  readonly startedAt = performance.now();
  /** The caller's X-Request-Id, or a new one. */
  readonly id: string;
  method?: DescMethod;
  caller: Caller | undefined;
  /** How an RPC's handler ended. REST has its HTTP status. */
  outcome?: Code | "ok";
  /** What the caller was told, if the call failed. */
  failure?: ConnectError;
  /** Gives back the call's place among those that are being worked on. */
  release?: () => void;
  /** Its index among the requests in progress. */
  place = -1;
  /** Whether the handler has said that it only waits. */
  waits = false;
  /** The size of an RPC's answer so far. REST has the exchange's `sentBytes`. */
  answerBytes = 0;
  /** Why the policies turned an RPC away. */
  refusal?: ConnectError;
  /** Connect's own signal, which also knows an RPC's deadline. */
  rpcSignal?: AbortSignal;
  /** Since when a handler has been waiting for the next message of the caller's stream. */
  waitingSince?: number;

  constructor(
    readonly exchange: Wire,
    readonly site: Site,
    readonly protocol: Protocol,
    private readonly log: Logger,
  ) {
    const given = exchange.headers["x-request-id"];
    this.id = typeof given === "string" && REQUEST_ID.test(given) ? given : `${PROCESS_ID}-${++visits}`;
    exchange.requestId = this.id;
  }

  get headers(): IncomingHttpHeaders {
    return this.exchange.headers;
  }

  get baseUrl(): string {
    return this.site.origin.baseUrl(this.exchange);
  }

  get signal(): AbortSignal {
    return this.rpcSignal ?? this.exchange.signal;
  }

  onlyWaits(): void {
    this.waits = true;
    this.givePlaceBack();
  }

  givePlaceBack(): void {
    this.release?.();
    this.release = undefined;
  }

  /** What the caller may see of a failure. Anything unexpected is logged here, once, and leaves as a bare `internal`. */
  fail(error: unknown): ConnectError {
    const failure = (this.failure = this.disclose(error));
    this.outcome = failure.code;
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
    this.log.error({ service: this.site.service, rpc: this.method?.name, requestId: this.id, stack }, messageOf(error));
    return internalError();
  }
}

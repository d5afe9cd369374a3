import type { IncomingHttpHeaders } from "node:http";
import type { Level } from "@hexad/contracts/hexad/api/v1/access_pb";

/** One of the things that a call did. */
export interface AuditPart {
  target: string;
  /** In place of the RPC's. */
  details?: string;
  level?: Level;
}

/** What only the handler can tell the audit trail. */
export interface AuditNote {
  /** In place of the RPC's `target`. Each gets an event. */
  parts?: AuditPart[];
  /** For a call that succeeds, and whose response says that nothing was done. */
  outcome?: "not_applied" | "permission_denied";
}

/** What a handler knows about its request, whatever the protocol. */
export interface RequestContext<Who = unknown> {
  readonly headers: IncomingHttpHeaders;
  /** The caller's IP address, as the trusted proxies give it. */
  readonly address: string;
  /** Aborts when the caller has gone or its deadline has passed. */
  readonly signal: AbortSignal;
  /** The start of absolute links to this service, without a slash at its end. It throws for a malformed host. */
  readonly baseUrl: string;
  readonly protocol?: "rest" | "connect" | "grpc" | "grpc-web";
  /** When the request arrived, by `performance.now()`. */
  readonly startedAt?: number;
  /** Who is calling. RPCs for AUDIENCE_PUBLIC have no principal. */
  readonly principal: Who;
  /** For a request that does more than its RPC's level says. It throws unless the caller's role allows that. */
  requireLevel(level: Level): void;
  noteForAudit(note: AuditNote): void;
  /** Says that the request now waits for an event, and so no longer counts against HEXAD_MAX_REQUESTS. */
  markIdle?(): void;
  /**
   * Waits until there is room for a large answer. Call it before loading one, with all the memory that it will take.
   * The bytes count until the request ends, or until the function that it returns is called. It fails with OVERLOADED
   * after a long wait, and at once with ANSWER_TOO_LARGE for more than the replica can ever hold.
   */
  reserveMemory(bytes: number): Promise<() => void>;
  /**
   * Says that some of the reserved bytes are those of an object which other answers may hold too. They then count once,
   * until the last of those requests ends.
   */
  shareMemory?(object: object, bytes: number): void;
}

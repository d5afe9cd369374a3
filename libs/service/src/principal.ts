import type { IncomingHttpHeaders } from "node:http";
import type { DescMethod } from "@bufbuild/protobuf";

/** What a signed-in user may do in one service. */
export type Role = "none" | "viewer" | "editor" | "admin";

/** Who is calling. Services add what their handlers need to know. */
export interface Principal {
  /** "admin" is any operator: the holder of the admin token, or a signed-in user. */
  kind: "admin" | "key" | "anonymous";
  /** Not secret: it is logged, and rate limits count by it. */
  id: string;
  /** Absent: no limit. */
  rpm?: number;
  /** Only signed-in users have one. The server checks it before the handler runs. */
  role?: Role;
}

/** How a service finds the principal of an RPC for AUDIENCE_KEY. The server itself recognises operators. */
export interface Authenticator<Who extends Principal = Principal> {
  /** The credential, if it is not in the `authorization` header. It tells callers apart, so that they get fair turns. */
  credential?(headers: IncomingHttpHeaders): string | undefined;
  /** The credential that may be an operator's. Without this method, it is the bearer token. */
  adminCredential?(headers: IncomingHttpHeaders): string | undefined;
  /** An operator, as this service's handlers need to know them. */
  asAdmin?(admin: Principal, headers: IncomingHttpHeaders): Who | Promise<Who>;
  /** Finds anyone else, or throws. The request's body has not been read yet. */
  authenticate(headers: IncomingHttpHeaders, method?: DescMethod): Promise<Who>;
}

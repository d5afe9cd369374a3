import type { IncomingHttpHeaders } from "node:http";
import { crc32 } from "node:zlib";
import type { RestRequest } from "@hexad/transcoder";
import { LRUCache } from "lru-cache";
import type { ServerRequest } from "../request.ts";
import { Flow } from "./flow.ts";

const REMEMBERED = 4096;

/** So that a new credential seldom waits behind a bad one from the same address. */
const CALLERS_PER_ADDRESS = 8;

/** A caller chooses the names of its parameters. Past so many kinds of call, an RPC's further ones count as one. */
const MAX_KINDS = 64;
const FURTHER_KINDS = -1;

/** A caller's next call of a kind is expected to be about as large as its last so many. */
const CALLS_AVERAGED = 4;

/** What is known of one caller's calls of one kind. */
export class CallSizes {
  /** Of the request and its answer. Undefined until a call has ended. */
  bytes: number | undefined;

  observe(bytes: number): void {
    this.bytes = this.bytes === undefined ? bytes : this.bytes + (bytes - this.bytes) / CALLS_AVERAGED;
  }
}

export class Caller {
  readonly ordinary = new Flow();
  readonly essential = new Flow();
  working = 0;
  private readonly sizes = new Map<object, Map<number, CallSizes>>();
  private kindCount = 0;

  /** A kind of call is an RPC with the names of its query's parameters, which tell a listing from the read of a key. */
  sizesOf(rpc: object, { parameters }: RestRequest): CallSizes {
    let kinds = this.sizes.get(rpc);
    if (kinds === undefined) this.sizes.set(rpc, (kinds = new Map<number, CallSizes>()));
    const named = parameters.reduce((sum, [name]) => sum + crc32(name), 0);
    const kind = named === 0 || this.kindCount < MAX_KINDS || kinds.has(named) ? named : FURTHER_KINDS;
    let sizes = kinds.get(kind);
    if (sizes === undefined) {
      kinds.set(kind, (sizes = new CallSizes()));
      this.kindCount++;
    }
    return sizes;
  }
}

/**
 * Tells one service's callers apart before they are authenticated, which may itself take the store. A credential stands
 * for its principal once it has been accepted. Until then its calls count as its address's, so made-up ones gain little.
 */
export class Callers {
  private readonly byCredential = new LRUCache<string, Caller>({ max: REMEMBERED });
  private readonly byName = new LRUCache<string, Caller>({ max: REMEMBERED });

  constructor(private readonly credentialOf: (headers: IncomingHttpHeaders) => string | undefined) {}

  ofCredential({ headers }: ServerRequest): Caller | undefined {
    const credential = this.credentialOf(headers);
    return credential ? this.byCredential.get(credential) : undefined;
  }

  ofAddress({ address, headers }: ServerRequest): Caller {
    const credential = this.credentialOf(headers);
    return this.named(`address ${address} ${credential ? crc32(credential) % CALLERS_PER_ADDRESS : ""}`);
  }

  /** For a request that has been through authentication. */
  learn({ headers, principal }: ServerRequest): void {
    if (principal === undefined || principal.kind === "anonymous") return;
    const credential = this.credentialOf(headers);
    if (credential) this.byCredential.set(credential, this.named(`${principal.kind} ${principal.id}`));
  }

  private named(name: string): Caller {
    let caller = this.byName.get(name);
    if (caller === undefined) this.byName.set(name, (caller = new Caller()));
    return caller;
  }
}

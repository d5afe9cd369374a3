import { type DescMethod, create, toBinary } from "@bufbuild/protobuf";
import { KvService, Selection } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import type { Hexad } from "@hexad/testing";
import { runH2load } from "./h2load.ts";
import { KV_HEADERS } from "./kv-server.ts";
import { runWrk } from "./load.ts";

const OVERLOAD_FACTOR = 10;

export const LISTED = { folder: "listed", keys: 20_000 };
export const FLOODED_KEY = "bench/flooded";

/** One token's calls, on many connections or else at ten times the capacity on 50. */
export interface Flood {
  name: string;
  what: string;
  call: "list" | "read" | "write";
  valueBytes: number;
  connections?: number;
}

export const FLOODS: Flood[] = [
  { name: "listings", what: "listings of 20,000 keys", call: "list", valueBytes: 100, connections: 1200 },
  { name: "connections", what: "small writes", call: "write", valueBytes: 100, connections: 6000 },
  { name: "reads", what: "reads of 100 B", call: "read", valueBytes: 100 },
  { name: "large-reads", what: "reads of 256 KiB", call: "read", valueBytes: 256 << 10 },
  { name: "large-writes", what: "writes of 256 KiB", call: "write", valueBytes: 256 << 10 },
];

export type Protocol = "rest" | "grpc";

export function rpcOf({ call }: Flood): DescMethod {
  return call === "write" ? KvService.method.put : KvService.method.read;
}

/** Sends a flood's calls for a time: as the flood if `capacity` is given, and otherwise as an ordinary load. */
export async function send(hexad: Hexad, flood: Flood, protocol: Protocol, seconds: number, capacity?: number) {
  const { call, connections } = flood;
  const ordinary = call === "list" ? 4 : connections ? 64 : 32;
  const path = call === "list" ? `/v1/kv/bench/${LISTED.folder}/?recurse` : `/v1/kv/${FLOODED_KEY}`;
  if (connections && protocol === "rest") {
    const workload = { paths: [path], headers: KV_HEADERS, putEvery: Number(call === "write") };
    await runWrk(
      hexad.url,
      { ...workload, connections: capacity ? connections : ordinary, startAfterMs: capacity && CONNECT_MS },
      seconds,
    );
    return;
  }
  // Unlike wrk, h2load can send at a set rate without waiting for answers.
  const paced = (rate: number) => ["-c50", "-m1000", "--rps", String((OVERLOAD_FACTOR * rate) / 50)];
  // Calls that share a connection share its system calls, so the ordinary load is spread as the flood is.
  const shared = capacity === undefined ? ["-c4", `-m${ordinary / 4}`] : paced(capacity);
  const amount = connections ? [`-c${capacity ? connections : ordinary}`, "-m1"] : shared;
  const request = protocol === "grpc" ? grpcRequest(hexad, flood) : restRequest(hexad, flood, path);
  await runH2load([...amount, `-D${seconds}`, "-H", `x-consul-token: ${KV_HEADERS["x-consul-token"]}`, ...request]);
}

/** Node accepts one connection in each turn of its event loop, so a flood that began at once would never get them all. */
export const CONNECT_MS = 2000;

function restRequest(hexad: Hexad, { call, valueBytes }: Flood, path: string): string[] {
  const body = ["-H", ":method: PUT", "-d", hexad.files.write("body", "v".repeat(valueBytes))];
  return [...(call === "write" ? body : []), hexad.url + path];
}

function grpcRequest(hexad: Hexad, flood: Flood): string[] {
  const { input, name } = rpcOf(flood);
  const fields = {
    list: { key: `bench/${LISTED.folder}/`, selection: Selection.PREFIX },
    read: { key: FLOODED_KEY },
    write: { key: FLOODED_KEY, value: Buffer.alloc(flood.valueBytes, "v") },
  };
  const message = toBinary(input, create(input, fields[flood.call]));
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  const headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"];
  return [
    ...headers,
    "-d",
    hexad.files.write("body", Buffer.concat([prefix, message])),
    `${hexad.url}/${KvService.typeName}/${name}`,
  ];
}

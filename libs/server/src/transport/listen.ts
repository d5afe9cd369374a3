import { once } from "node:events";
import { type AddressInfo, isIPv6, type Server } from "node:net";
import { hasErrorCode, messageOf } from "@hexad/errors";

export interface Address {
  host: string;
  port: number;
  /** The setting that chose the port. */
  setting: string;
}

/** Resolves with the port, which the system picks if it is 0. */
export async function listen(server: Server, { host, port, setting }: Address): Promise<number> {
  try {
    // Without a host, Node listens on "::" too, but on "0.0.0.0" where the kernel has no IPv6.
    await once(server.listen({ host: host === "::" ? undefined : host, port, backlog: 4096 }), "listening");
  } catch (error) {
    const advice = hasErrorCode(error, "EADDRINUSE")
      ? `the port is in use; stop what holds it, or set ${setting} to another`
      : `${messageOf(error)}; check HEXAD_HOST and ${setting}`;
    throw new Error(`cannot listen on ${host}:${port}: ${advice}`, { cause: error });
  }
  return (server.address() as AddressInfo).port;
}

/** The URL at which this machine reaches a listener. */
export function localUrl(scheme: "http" | "https", host: string, port: number): string {
  if (host === "0.0.0.0" || host === "::") return `${scheme}://127.0.0.1:${port}`;
  return `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

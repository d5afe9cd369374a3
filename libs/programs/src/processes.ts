import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { hasErrorCode } from "@hexad/errors";

/** A loopback port that was free a moment ago, for a program that cannot pick its own: the preferred one if it is. */
export async function freePort(preferred = 0): Promise<number> {
  const server = createServer().listen(preferred, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if (hasErrorCode(error, "EADDRINUSE") && preferred !== 0) return freePort();
    throw error;
  }
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasErrorCode(error, "EPERM");
  }
}

import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const LISTENING = "0A";
const MICROS_PER_TICK = 10_000;

/** Reads the CPU time, in microseconds, of the process that listens at a local URL. Without Linux's /proc it gives NaN. */
export function cpuClock(url: string): () => number {
  const pid = quietly(() => listenerOf(Number(new URL(url).port)));
  return () => {
    const fields = quietly(() => readFileSync(`/proc/${pid ?? "none"}/stat`, "latin1"))
      ?.split(") ")
      .at(-1)
      ?.split(" ");
    return (Number(fields?.[11]) + Number(fields?.[12])) * MICROS_PER_TICK;
  };
}

function listenerOf(port: number): string | undefined {
  const sockets = readFileSync("/proc/net/tcp", "latin1")
    .split("\n")
    .map((line) => line.trim().split(/\s+/));
  const inode = sockets.find(
    ([, local = "", , state]) => state === LISTENING && parseInt(local.slice(-4), 16) === port,
  )?.[9];
  const holds = (pid: string) =>
    readdirSync(`/proc/${pid}/fd`).some(
      (fd) => quietly(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) === `socket:[${inode ?? ""}]`,
    );
  return readdirSync("/proc").find((pid) => /^\d+$/.test(pid) && quietly(() => holds(pid)));
}

/** Processes end, and others' files are closed to us. */
function quietly<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

import { Child, type Finished } from "@hexad/testing";

/** On Linux, maxRSS starts at the size of the parent. */
const REPORT = `import { existsSync, readFileSync } from "node:fs";
  const own = () => /VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1];
  process.on("exit", () => console.error("peak-rss-kib", existsSync("/proc/self") ? own() : process.resourceUsage().maxRSS))`;

/** Makes a Node process report its peak resident memory as it exits. */
export const reportPeakMemory = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(REPORT)}` };

export function peakMegabytes({ stderr }: Finished): number {
  return (Number(/peak-rss-kib (\d+)/.exec(stderr)?.[1]) * 1024) / 1e6;
}

/** The resident memory of a running process, whatever it is written in. */
export async function residentBytes({ process }: Child): Promise<number> {
  return Number(await new Child("ps", ["-o", "rss=", "-p", String(process.pid)]).output()) * 1024;
}

/** The resident memory of a process and all its descendants. */
export async function familyMegabytes({ process }: Child): Promise<number> {
  const table = await new Child("ps", ["-A", "-o", "pid=,ppid=,rss="]).output();
  const rows = table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).map(Number));
  const kibibytes = (root: number | undefined): number =>
    rows.reduce((sum, [pid, parent, own = 0]) => sum + (pid === root ? own : parent === root ? kibibytes(pid) : 0), 0);
  return (kibibytes(process.pid) * 1024) / 1e6;
}

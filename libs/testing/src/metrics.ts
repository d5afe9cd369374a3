import { request } from "./http.ts";

/** The value of one series, named with its labels as /metrics has them. */
export async function metric(opsUrl: string, series: string): Promise<number | undefined> {
  const lines = (await request(opsUrl, "/metrics")).text.split("\n");
  const line = lines.find((candidate) => candidate.startsWith(`${series} `));
  return line === undefined ? undefined : Number(line.slice(series.length));
}

import { readFileSync } from "node:fs";
import { provideProgram } from "@hexad/programs";
import { Child, TempDir } from "@hexad/testing";
import type { Result } from "./load.ts";
import { step } from "./report.ts";

export async function runH2load(args: string[]): Promise<{ output: string; counted: (what: string) => number }> {
  const program = await provideProgram(
    {
      names: ["h2load"],
      version: { args: ["--version"], accept: /^h2load /m },
      debian: ["nghttp2-client", "libnghttp2-14", "libev4", "libjemalloc2"],
      advice: "Install h2load, from nghttp2.",
    },
    step,
  );
  const output = await new Child(program.path, args, { env: program.env }).output();
  return { output, counted: (what) => Number(new RegExp(`(\\d+) ${what}`).exec(output)?.[1]) };
}

export interface GrpcCall {
  path: string;
  headers: Record<string, string>;
  /** Both with their five-byte prefix. */
  request: Uint8Array;
  answerBytes: number;
}

/** 64 calls at once on four connections. h2load reads no trailers, so a failed call shows as a missing body. */
export async function runGrpcLoad(url: string, call: GrpcCall, seconds: number): Promise<Result> {
  await using files = new TempDir();
  const headers = Object.entries({ "content-type": "application/grpc", te: "trailers", ...call.headers });
  const { output, counted } = await runH2load([
    ...["-c4", "-m16", `-D${seconds}`, `--log-file=${files.join("log")}`, "-d", files.write("request", call.request)],
    ...headers.flatMap((header) => ["-H", header.join(": ")]),
    url + call.path,
  ]);
  const succeeded = counted("succeeded");
  const dataBytes = Number(/\((\d+)\) data/.exec(output)?.[1]);
  if (counted("failed") !== 0 || !(dataBytes >= succeeded * call.answerBytes)) {
    throw new Error(`the load on ${url} met errors:\n${output}`);
  }
  const micros = Float64Array.from(readFileSync(files.join("log"), "latin1").match(/\d+$/gm) ?? [], Number).sort();
  return { rate: succeeded / seconds, p99Ms: (micros[Math.floor(0.99 * micros.length)] ?? NaN) / 1000 };
}

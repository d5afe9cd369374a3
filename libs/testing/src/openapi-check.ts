import { hash } from "node:crypto";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { orIfMissing } from "@hexad/errors";
import type { AnswerChecker, Exchanged, OpenApiDocument } from "./answer-checker.ts";
import { hexadUrls, onAnswer } from "./http.ts";
import { repositoryRoot } from "./needs.ts";

/** Keeps a test that sends thousands of requests from holding them all. */
const KEPT_BYTES = 64 << 20;

let checker: Promise<AnswerChecker> | undefined;

/**
 * Notes every REST answer that `request` gets from a Hexad. The function that it returns says how those since its last
 * call depart from /openapi.json.
 */
export function watchAnswers(): () => Promise<string[]> {
  let noted: Exchanged[] = [];
  let bytes = 0;
  onAnswer((base, exchanged) => {
    const isRest = !/^\/(openapi\.json|console\b|\w+(\.\w+)+\/\w+)/.test(exchanged.path);
    // The document is that of a server that runs every service.
    const isElsewhere = exchanged.answer.status === 501 && exchanged.answer.bytes.includes("SERVICE_NOT_SERVED");
    if (!hexadUrls.has(base) || !isRest || isElsewhere || bytes > KEPT_BYTES) return;
    noted.push(exchanged);
    bytes += exchanged.answer.bytes.length;
  });

  return async () => {
    const due = noted;
    [noted, bytes] = [[], 0];
    if (due.length === 0) return [];
    const ready = await (checker ??= loadChecker());
    const problems = due.flatMap((exchanged) => {
      const problem = ready.problemWith(exchanged);
      return problem
        ? `${exchanged.method} ${exchanged.path.slice(0, 100)}: ${exchanged.answer.status}: ${problem}`
        : [];
    });
    return [...new Set(problems)];
  };
}

async function loadChecker(): Promise<AnswerChecker> {
  const { AnswerChecker } = await import("./answer-checker.ts");
  return new AnswerChecker(JSON.parse(await documentOfBuild()) as OpenApiDocument);
}

/** From a server of its own, once for each build: one under test may be paused or dead, or be counting its requests. */
async function documentOfBuild(): Promise<string> {
  const dist = join(repositoryRoot, "dist");
  // A chunk's name holds a hash of its content.
  const build = hash("sha256", (await readdir(dist)).join() + (await readFile(join(dist, "hexad.js"), "utf8")));
  const file = join(repositoryRoot, "node_modules", ".cache", "hexad", "openapi.json");
  const kept = await orIfMissing(readFile(file, "utf8"), "");
  if (kept.startsWith(build)) return kept.slice(build.length);

  const { startServe } = await import("./hexad.ts");
  await using hexad = await startServe(["all"], { HEXAD_PAGESPEED_PUBLIC: "false", HEXAD_TPU_DRIVER: "process" });
  const { text } = await hexad.request("/openapi.json");
  const fresh = `${file}.${process.pid}`;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(fresh, build + text);
  await rename(fresh, file);
  return text;
}

import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { Rejections } from "@hexad/input";
import { keepAtLeast, sortedTogether } from "../hash-batch.ts";
import { type HashKind, NTLM, PREFIX_DIGITS, prefixText } from "../hash-kinds.ts";
import { HashParser, HashTally } from "../read/hash-parser.ts";
import { encodeRange, MAX_RANGE_ENTRIES } from "../store/block-encoder.ts";
import { Block } from "../store/block.ts";
import { readEtags } from "../store/etags.ts";
import { PackReader } from "../store/pack-reader.ts";
import { type FetchedRange, SEGMENT_PREFIXES, type Segments } from "../store/segments.ts";
import type { Staging } from "../store/staging.ts";
import type { Upstream } from "./upstream.ts";

const NEWLINE = Buffer.from("\n");

/** Both ends are included. */
export interface PrefixSpan {
  first: number;
  last: number;
}

export interface Download {
  upstream: Upstream;
  staging: Staging;
  segments: Segments;
  kind: HashKind;
  span: PrefixSpan;
  minCount?: number;
  parallel: number;
  signal: AbortSignal;
  onRanges: (done: number) => void;
}

export function segmentsOf({ first, last }: PrefixSpan): (PrefixSpan & { segment: number })[] {
  const [from, to] = [Math.floor(first / SEGMENT_PREFIXES), Math.floor(last / SEGMENT_PREFIXES)];
  return Array.from({ length: to - from + 1 }, (_, i) => ({
    segment: from + i,
    first: Math.max(first, (from + i) * SEGMENT_PREFIXES),
    last: Math.min(last, (from + i + 1) * SEGMENT_PREFIXES - 1),
  }));
}

/** Fetches the segments that an earlier run has not, and returns how many ranges that run had left. */
export async function download(job: Download): Promise<number> {
  const { upstream, segments, kind, onRanges } = job;
  const missing: ReturnType<typeof segmentsOf> = [];
  let done = 0;
  for (const part of segmentsOf(job.span)) {
    job.signal.throwIfAborted();
    if (await segments.has(part.segment)) onRanges((done += part.last - part.first + 1));
    else missing.push(part);
  }
  const resumed = done;

  await using known = await openMirrored(job);
  const parse = rangeParser(kind, job.minCount);
  const failed = new AbortController();
  const signal = AbortSignal.any([job.signal, failed.signal]);
  setMaxListeners(job.parallel + 1, signal);
  signal.addEventListener("abort", () => void upstream[Symbol.asyncDispose]());

  async function fetchRange(prefix: number, tag = known?.tagOf(prefix)): Promise<FetchedRange> {
    const path = `/range/${prefixText(prefix)}${kind === NTLM ? "?mode=ntlm" : ""}`;
    const answer = await upstream.get(path, tag?.etag ?? "", (body) => parse(prefix, body), signal);
    if (answer) return { prefix, ...answer.content, etag: answer.etag, changed: true };
    // Our copy may be damaged, and then the mirror repairs it.
    const block = await known?.pack.read(prefix).catch(() => undefined);
    return block && tag ? { prefix, block, ...tag, changed: false } : fetchRange(prefix, { etag: "", lines: 0 });
  }

  function* tasks() {
    for (const { segment, first, last } of missing) {
      const gathered = { segment, ranges: new Array<FetchedRange>(last - first + 1), left: last - first + 1 };
      for (let prefix = first; prefix <= last; prefix++) yield { gathered, prefix, place: prefix - first };
    }
  }

  // The workers share one generator, so each takes the next prefix that none has.
  const queue = tasks();
  async function work(): Promise<void> {
    for (const { gathered, prefix, place } of queue) {
      gathered.ranges[place] = await fetchRange(prefix);
      if (--gathered.left === 0) await segments.save(gathered.segment, gathered.ranges);
      onRanges(++done);
    }
  }
  await Promise.all(Array.from({ length: job.parallel }, () => work().catch((error: unknown) => failed.abort(error))));
  signal.throwIfAborted();
  return resumed;
}

/** The pack being served, if it came from this upstream with this minimum count and can still be read. */
async function openMirrored({ staging, kind, upstream, minCount }: Download) {
  const entry = staging.current?.packs[kind.name];
  if (entry?.mirror?.url !== upstream.url || entry.minCount !== minCount) return undefined;
  try {
    const tagOf = await readEtags(join(staging.directory, entry.mirror.etags));
    const pack = await PackReader.open(join(staging.directory, entry.file), kind);
    return { tagOf, pack, [Symbol.asyncDispose]: () => pack.close() };
  } catch {
    return undefined;
  }
}

class NotARange extends Rejections {
  override reject(_: string, line: number, problem: string): never {
    const mixed = problem.includes("mixed") ? "its hashes are of the other type" : problem;
    throw new Error(`the answer is not a range: in line ${line}, ${mixed}`);
  }
}

function rangeParser(kind: HashKind, minCount = 1): (prefix: number, body: Buffer) => { block: Block; lines: number } {
  const parser = new HashParser(new HashTally(new NotARange()), kind);
  return (prefix, body) => {
    parser.startFile({ name: "", prefix }, { kind, omitted: PREFIX_DIGITS, counted: true });
    const batch = parser.parse(Buffer.concat([body, NEWLINE]));
    if (batch === undefined) return { block: Block.empty(kind), lines: 0 };
    const lines = batch.size;
    if (lines > MAX_RANGE_ENTRIES) throw new Error(`the answer has over ${MAX_RANGE_ENTRIES} lines`);
    if (minCount > 1) keepAtLeast(batch, minCount);
    const { block, ordered } = encodeRange(batch);
    return { block: ordered ? block : encodeRange(sortedTogether(kind, [batch])).block, lines };
  };
}

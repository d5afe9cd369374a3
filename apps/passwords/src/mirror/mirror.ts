import type { Progress } from "@hexad/input";
import type { Redis } from "@hexad/redis";
import { type DoubtOptions, type LockOptions, refuseDoubtful, withStaging } from "../generations.ts";
import type { HashKind } from "../hash-kinds.ts";
import { appendEtags } from "../store/etags.ts";
import type { Manifest } from "../store/manifest.ts";
import { PackWriter } from "../store/pack-writer.ts";
import { Segments } from "../store/segments.ts";
import { type Download, download, type PrefixSpan, segmentsOf } from "./download.ts";
import { Upstream, type UpstreamOptions } from "./upstream.ts";

export interface MirrorOptions extends LockOptions, DoubtOptions, UpstreamOptions {
  kinds: HashKind[];
  span: PrefixSpan;
  minCount?: number;
  dryRun?: boolean;
  progress: Progress;
}

/** Fetches every range, and only then publishes. No generation is made if the upstream has not changed. */
export function mirror(redis: Redis, directory: string, url: string, options: MirrorOptions) {
  const { span, minCount, parallel, progress } = options;
  const total = span.last - span.first + 1;

  return withStaging(redis, directory, options, async (staging, signal) => {
    await using upstream = await Upstream.open(url, options);
    const downloads: { job: Download; resumed: number }[] = [];
    for (const kind of options.kinds) {
      const segments = await Segments.open(staging, kind, JSON.stringify([url, span, minCount]));
      const onRanges = (done: number) => progress(done, total, `fetching ${kind.title}`);
      const job = { upstream, staging, segments, kind, span, minCount, parallel, signal, onRanges };
      downloads.push({ job, resumed: await download(job) });
    }

    const packs: Manifest["packs"] = {};
    const mirrored = [];
    for (const { job, resumed } of downloads) {
      const { kind } = job;
      const result = { kind, resumed, ...(await assemble(job, progress)) };
      const { hashes, prefixes, bytes } = result;
      const last = staging.current?.packs[kind.name];
      refuseDoubtful(result, last, options);
      mirrored.push(result);
      // Ranges that an earlier run found unchanged say nothing about a pack that was published since.
      if (result.fetched === 0 && resumed === 0 && hashes === last?.hashes) continue;
      const [file, etags] = [staging.packName(kind.name), staging.packName(kind.name, "etags")];
      packs[kind.name] = {
        file,
        hashes,
        prefixes,
        bytes,
        importedAt: Date.now(),
        demo: false,
        minCount,
        mirror: { url, etags },
      };
    }
    signal.throwIfAborted();
    const publishes = !options.dryRun && Object.keys(packs).length > 0;
    return { generation: publishes ? (await staging.publish(packs)).generation : undefined, mirrored };
  });
}

/** Joins the segments into a pack and its ETags. */
async function assemble({ staging, segments, kind, span, signal }: Download, progress: Progress) {
  await using writer = await PackWriter.create(staging.path(staging.packName(kind.name)), kind);
  const ranges = { fetched: 0, unchanged: 0, covered: 0 };
  const parts = segmentsOf(span);
  for (const [i, { segment }] of parts.entries()) {
    signal.throwIfAborted();
    const taken = await segments.take(segment);
    for (const { prefix, block, lines, changed } of taken) {
      await writer.addBlock(prefix, block);
      ranges[changed ? "fetched" : "unchanged"]++;
      if (lines > 0) ranges.covered++;
    }
    await appendEtags(staging.path(staging.packName(kind.name, "etags")), taken);
    progress(i + 1, parts.length, `packing ${kind.title}`);
  }
  await segments.remove();
  const { hashes, prefixes, bytes } = await writer.finish();
  return { hashes, prefixes, bytes, ...ranges };
}

import { createWriteStream } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type CommandContext, count, interruptible, printResult, resultCommand, withProgress } from "@hexad/cli";
import { hasErrorCode, orIfMissing } from "@hexad/errors";
import { isUrl } from "@hexad/s3";
import { type Command, InvalidArgumentError, Option } from "commander";
import { HASH_KINDS } from "../domain/hash-kinds.ts";
import { isCorpus, type Manifest, packsOf } from "../domain/manifest.ts";
import { exportBundle, packText } from "../store/bundle/export.ts";
import { openLocation } from "../store/bundle/locations.ts";
import { describePack } from "./change.ts";
import { ownFiles } from "./local-files.ts";

const MIN_PART_BYTES = 1000;
/** The most that S3 takes in one request. */
const MAX_PART_BYTES = 5 * 2 ** 30;

interface ExportFlags {
  json?: boolean;
  text?: boolean;
  type: string;
  partSize: number;
}

export function addExportCommand(parent: Command, context: CommandContext): void {
  resultCommand(parent, "export", "write the corpus as a bundle, for `import` or for replicas to follow")
    .argument(
      "[target]",
      "a directory or s3://bucket/prefix; with --text, a file or directory, or else standard output",
    )
    .addOption(new Option("--type <type>", "which hashes to write").choices(["sha1", "ntlm", "both"]).default("both"))
    .addOption(
      new Option("--part-size <size>", "the size of the largest file, as in 700MB or 4GiB")
        .argParser(partSize)
        .default(2 ** 30, "1GiB"),
    )
    .addOption(new Option("--text", "write sorted HASH:COUNT lines instead").conflicts("partSize"))
    .action(async (given: string | undefined, flags: ExportFlags, command: Command) => {
      const target = given ?? "-";
      if (!flags.text && target === "-") command.error("error: name a directory or s3://bucket/prefix for the bundle");
      if (flags.text && isUrl(target)) command.error("error: --text writes to a file, a directory or standard output");
      if (flags.json && target === "-")
        command.error("error: --json needs standard output, so name a file for the text");
      const { directory, manifest } = await chosenPacks(context, flags.type);
      await (flags.text ? writeText : writeBundle)(directory, manifest, target, flags);
    });
}

function partSize(text: string): number {
  const [, number, unit = "", binary] = /^(\d+(?:\.\d+)?) ?(?:([kmg])(i)?)?b?$/i.exec(text) ?? [];
  const power = ["", "k", "m", "g"].indexOf(unit.toLowerCase());
  const bytes = Math.floor(Number(number) * (binary ? 1024 : 1000) ** power);
  if (bytes >= MIN_PART_BYTES && bytes <= MAX_PART_BYTES) return bytes;
  throw new InvalidArgumentError("It must be a size from 1kB to 5GiB, as in 700MB.");
}

/** The corpora of the chosen types, and the whole banned list, whose two types must not drift apart. */
async function chosenPacks(context: CommandContext, type: string): Promise<{ directory: string; manifest: Manifest }> {
  const { directory, current } = await ownFiles(context);
  const packs = packsOf(current).filter((pack) => !isCorpus(pack) || type === "both" || type === pack.kind.name);
  if (current === undefined || !packs.some(isCorpus)) {
    const title = HASH_KINDS.find(({ name }) => name === type)?.title ?? "imported";
    throw new Error(`${directory} holds no ${title} hashes; is HEXAD_DATA_DIR the server's?`);
  }
  const entries = Object.fromEntries(packs.map(({ role, entry }) => [role, entry]));
  return { directory, manifest: { generation: current.generation, packs: entries } };
}

async function writeBundle(directory: string, manifest: Manifest, target: string, flags: ExportFlags): Promise<void> {
  const location = await openLocation(target);
  const bundle = await interruptible((signal) =>
    withProgress("exporting", (progress) =>
      exportBundle(directory, manifest, location, { partBytes: flags.partSize, signal, progress }),
    ),
  );
  const parts = packsOf(bundle).flatMap(({ entry }) => entry.parts);
  const bytes = parts.reduce((sum, part) => sum + part.bytes, 0);
  const closing = `Wrote generation ${bundle.generation} to ${location.name}: ${count(bytes)} bytes. Parts: ${count(parts.length)}.`;
  printExported(flags, manifest, { parts: parts.length, bytes }, closing);
}

/** A file holds hashes of one type, as `import` wants it, so both types need a directory. */
async function writeText(directory: string, manifest: Manifest, target: string, flags: ExportFlags): Promise<void> {
  const isDirectory = target !== "-" && (await orIfMissing(stat(target), undefined))?.isDirectory();
  const corpora = packsOf(manifest).filter(isCorpus);
  if (corpora.length > 1 && !isDirectory) {
    throw new Error("there are hashes of both types; add --type sha1 or --type ntlm, or name a directory that exists");
  }
  const files: string[] = [];
  for (const pack of corpora) {
    const file = isDirectory ? join(target, `${pack.kind.name}.txt`) : target;
    const output = file === "-" ? process.stdout : createWriteStream(file);
    await withProgress("exporting", (progress) => pipeline(packText(directory, pack, progress), output)).catch(
      (error: unknown) => {
        // As after `| head`.
        if (!hasErrorCode(error, "EPIPE")) throw error;
      },
    );
    files.push(file);
  }
  if (target !== "-") printExported(flags, manifest, { files }, `Wrote ${files.join(" and ")}.`);
}

function printExported(flags: ExportFlags, manifest: Manifest, details: object, closing: string): void {
  const corpora = packsOf(manifest).filter(isCorpus);
  const exported = corpora.map(({ role, entry }) => ({ type: role, hashes: entry.hashes, prefixes: entry.prefixes }));
  const lines = corpora.map(({ kind, entry }) => describePack({ kind, ...entry }));
  printResult(flags, { generation: manifest.generation, exported, ...details }, [...lines, closing].join("\n"));
}

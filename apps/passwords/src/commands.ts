import { timestampDate } from "@bufbuild/protobuf/wkt";
import {
  type CommandContext,
  count,
  interruptible,
  notify,
  printResult,
  resultCommand,
  table,
  withProgress,
} from "@hexad/cli";
import { type GetStatusResponse, PasswordsService } from "@hexad/contracts/hexad/passwords/v1/passwords_pb";
import type { Command } from "commander";
import { HASH_KINDS, PREFIX_COUNT } from "./hash-kinds.ts";
import { importHashes } from "./importer.ts";
import { readHashes } from "./read/sources.ts";
import { describeManifest } from "./status.ts";
import { readManifest, storeDirectory } from "./store/manifest.ts";

interface Options {
  json?: boolean;
  partial?: boolean;
  force?: boolean;
}

export function addCommands(parent: Command, context: CommandContext): void {
  resultCommand(parent, "import", "replace the hashes of one type, or of both, with a new generation")
    .argument("<path>", 'sorted HASH:COUNT lines, "-" for standard input, or a directory of range files')
    .option("--partial", "accept input that leaves prefixes empty")
    .option("--force", "accept less than half as many hashes as are served now")
    .action((path: string, options: Options) => runImport(context, path, options));

  resultCommand(
    parent,
    "status",
    "show what the server has loaded or, with none running, what the data directory holds",
  ).action(async (options: Options) => printStatus(await readStatus(context), options));
}

export async function readStatus(context: CommandContext): Promise<GetStatusResponse> {
  if (await context.hasServer()) return context.withAdmin(PasswordsService, (server) => server.getStatus({}));
  return describeManifest(await readManifest(storeDirectory(context.dataDir)));
}

async function runImport(context: CommandContext, path: string, options: Options): Promise<void> {
  const onWait = () => notify("waiting for another import to end");
  const { generation, imported } = await interruptible((signal) =>
    context.withRedis((redis) =>
      withProgress("importing", (progress) =>
        importHashes(redis, storeDirectory(context.dataDir), readHashes(path, progress), {
          ...options,
          signal,
          onWait,
        }),
      ),
    ),
  );
  const lines = imported.map(
    ({ kind, hashes, prefixes, duplicates }) =>
      `${kind.title}: ${count(hashes)} hashes in ${count(prefixes)} of ${count(PREFIX_COUNT)} prefixes` +
      (duplicates > 0 ? `, after merging ${count(duplicates)} repeats` : ""),
  );
  printResult(
    options,
    { generation, imported: imported.map(({ kind, ...totals }) => ({ type: kind.name, ...totals })) },
    [...lines, `Published generation ${generation} in ${storeDirectory(context.dataDir)}.`].join("\n"),
  );
}

function printStatus({ generation, corpora }: GetStatusResponse, options: Options): void {
  const loaded = corpora.map(({ hashType, hashes, prefixes, bytes, importTime, demo }) => ({
    type: HASH_KINDS.find(({ type }) => type === hashType)?.name ?? "unknown",
    hashes,
    prefixes,
    bytes,
    importTime: importTime ? timestampDate(importTime).toISOString() : "",
    demo,
  }));
  const rows = loaded.map(({ type, hashes, prefixes, bytes, importTime, demo }) => [
    demo ? `${type} (demo)` : type,
    count(hashes),
    `${count(prefixes)} of ${count(PREFIX_COUNT)}`,
    count(bytes),
    importTime,
  ]);
  const text =
    rows.length === 0
      ? "No hashes have been imported. Load them with: hexad passwords import <path>"
      : `Generation ${generation}\n${table([["TYPE", "HASHES", "PREFIXES", "BYTES", "IMPORTED"], ...rows])}`;
  printResult(options, { generation, corpora: loaded }, text);
}

import { count, interruptible, notify, printResult, resultCommand, table } from "@hexad/cli";
import { isUrl } from "@hexad/s3";
import type { Environment } from "@hexad/service";
import { Argument, type Command, InvalidArgumentError } from "commander";
import { services } from "../services.ts";
import { backUp, type Totals } from "./back-up.ts";
import { restore, verify } from "./restore.ts";
import { withBackup } from "./source.ts";
import { loadBackups, withStores } from "./stores.ts";

interface BackupOptions {
  json?: boolean;
  force?: boolean;
  recipient?: string[];
  keep?: number;
}

interface RestoreOptions {
  identity?: string;
  json?: boolean;
  check?: boolean;
  replace?: boolean;
}

export function addBackupCommands(program: Command, env: Environment): void {
  const known = services.map(({ name }) => name);
  const serviceArgument = (fallback: string) =>
    new Argument("[service...]", `which services; without any, ${fallback}`).choices([...known, "all"]);
  const chosen = (names: string[], all: string[]) =>
    names.length === 0 || names.includes("all") ? all : [...new Set(names)];

  resultCommand(program, "backup", "save services' data from Redis or etcd, while they run")
    .argument("<file>", "where to write it; - for standard output, or s3://bucket/prefix")
    .addArgument(serviceArgument("all"))
    .option("--force", "overwrite the file")
    .option(
      "--recipient <key>",
      "encrypt it for this age public key; repeat it for several",
      (key: string, keys: string[] | undefined) => [...(keys ?? []), key],
    )
    .option("--keep <count>", "delete all but so many of the newest backups under that s3:// prefix", atLeastOne)
    .action(async (file: string, names: string[], options: BackupOptions, command: Command) => {
      if (options.keep !== undefined && !isUrl(file)) command.error("error: --keep works only with s3://bucket/prefix");
      // Or `hexad backup kv` would save everything in a file of that name.
      if ([...known, "all"].includes(file))
        command.error(`error: name the file first, as in: hexad backup hexad.backup ${file}`);
      const backups = await loadBackups(chosen(names, known));
      const { totals, url } = await interruptible((signal) =>
        withStores(env, backups, { action: "Backup", target: file }, (stores) =>
          backUp(stores, file, { ...options, signal }),
        ),
      );
      for (const { backupNote } of backups.values()) if (backupNote) notify(backupNote);
      if (file === "-") notify(`saved\n${tableOf(totals)}`);
      else printResult(options, { services: totals, url }, (url ? `Saved and checked ${url}\n` : "") + tableOf(totals));
    });

  resultCommand(program, "restore", "load a backup into Redis or etcd, while its services are stopped")
    .argument("<file>", "the backup; - for standard input, or s3://bucket/prefix for the newest there")
    .addArgument(serviceArgument("all that it holds"))
    .option("--replace", "delete the data that those services have now")
    .option("--check", "only check the file, and say what it holds")
    .option("--identity <file>", "the age secret key of an encrypted backup; - for standard input")
    .action((file: string, names: string[], options: RestoreOptions, command: Command) => {
      if (file === "-" && options.identity === "-")
        command.error("error: standard input can hold the backup or the identity, not both");
      return withBackup(file, options.identity, async (open) => {
        const contents = await verify(open);
        const { createdAt, totals } = contents;
        const wanted = chosen(names, Object.keys(totals));
        for (const name of wanted) {
          if (!(name in totals)) throw new Error(`the backup has no ${name}, only ${Object.keys(totals).join(", ")}`);
          if (!known.includes(name))
            throw new Error(`the backup has ${name}, which this release lacks; name the services to restore`);
        }
        const backups = await loadBackups(wanted);
        if (!options.check)
          await withStores(env, backups, { action: "Restore", target: file }, (stores) =>
            restore(stores, open, contents, options.replace ?? false),
          );
        for (const { restoreNote } of backups.values()) if (restoreNote) notify(restoreNote);
        const shown = Object.fromEntries(Object.entries(totals).filter(([name]) => wanted.includes(name)));
        const outcome = options.check ? `The backup of ${createdAt} is whole.` : `Restored the backup of ${createdAt}.`;
        printResult(options, { createdAt, services: shown }, `${outcome}\n${tableOf(shown)}`);
      });
    });
}

function atLeastOne(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number of 1 or more.");
  return Number(text);
}

function tableOf(totals: Totals): string {
  const rows = Object.entries(totals).map(([name, { keys, bytes }]) => [name, count(keys), count(bytes)]);
  return table([["service", "Redis keys", "bytes"], ...rows]);
}

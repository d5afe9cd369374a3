import type { Message } from "@bufbuild/protobuf";
import { type CommandContext, count, notify, printResult, resultCommand, table, withProgress } from "@hexad/cli";
import { AdminService, CatalogEntrySchema, PasteEntrySchema } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import type { Progress } from "@hexad/input";
import type { Command } from "commander";
import { readAccountList } from "./read/account-list.ts";
import { readCatalogFile } from "./read/catalog-file.ts";
import { readPasteFile } from "./read/paste-file.ts";
import { inParts, upload } from "./upload.ts";

interface Options {
  json?: boolean;
  replace?: boolean;
  force?: boolean;
  undo?: boolean;
}

export function addCommands(parent: Command, context: CommandContext): void {
  const imports = parent.command("import").description("load data: all of a file, or none of it");

  resultCommand(imports, "catalog", "add breaches to the catalogue, or update those of the same Name")
    .argument("<file>", 'JSON, as /api/v3/breaches serves it; "-" for standard input')
    .action(async (file: string, options: Options) => {
      const parts = inParts(CatalogEntrySchema, await readCatalogFile(file));
      const result = await context.withAdmin(AdminService, (admin) => upload(admin.importCatalog, parts));
      const { added, updated, unchanged } = result;
      print(
        options,
        result,
        `Breaches: ${count(added)} added, ${count(updated)} updated, ${count(unchanged)} unchanged.`,
      );
    });

  resultCommand(imports, "accounts", "add accounts to a breach of the catalogue")
    .argument("<Name>", "the breach")
    .argument("<path>", 'one account on each line; "-" for standard input')
    .option("--replace", "drop the accounts that the breach had")
    .option("--force", "with --replace, accept less than half as many accounts as it had")
    .action(async (breachName: string, path: string, options: Options) => {
      async function* parts(progress: Progress) {
        yield { breachName, replace: options.replace, force: options.force };
        const onHeading = (line: number) => notify(`line ${line} is a heading, and is not imported`);
        for await (const accounts of readAccountList(path, { progress, onHeading })) yield { accounts };
      }
      const result = await context.withAdmin(AdminService, (admin) =>
        withProgress("importing", (progress) => upload(admin.importAccounts, parts(progress))),
      );
      const { read, added, duplicate, total } = result;
      const summary = `Accounts: ${count(read)} read, ${count(added)} added, ${count(duplicate)} duplicate.`;
      print(options, result, `${summary} ${breachName} now has ${count(total)}.`);
    });

  resultCommand(imports, "pastes", "add pastes, or replace those with the same Source and Id")
    .argument("<file>", 'JSON pastes, each with a list of Accounts; "-" for standard input')
    .action(async (file: string, options: Options) => {
      const parts = inParts(PasteEntrySchema, await readPasteFile(file));
      const result = await context.withAdmin(AdminService, (admin) => upload(admin.importPastes, parts));
      print(options, result, `Pastes: ${count(result.added)} added, ${count(result.replaced)} replaced.`);
    });

  resultCommand(parent, "opt-out", "hide an account from every search")
    .argument("<account>")
    .option("--undo", "show it again")
    .action(async (account: string, options: Options) => {
      const optedOut = !options.undo;
      await context.withAdmin(AdminService, (admin) => admin.setOptOut({ account, optedOut }));
      printResult(
        options,
        { optedOut },
        optedOut ? "The account is hidden from every search." : "The account can be found again.",
      );
    });

  resultCommand(parent, "status", "count what is loaded").action(async (options: Options) => {
    const status = await context.withAdmin(AdminService, (admin) => admin.getStatus({}));
    const rows = [
      ["breaches", count(status.breaches)],
      ["breaches with accounts", count(status.breachesWithAccounts)],
      ["account-breach pairs", count(status.accountBreachPairs)],
      ["pastes", count(status.pastes)],
      ["opt-outs", count(status.optOuts)],
    ];
    print(options, status, table(rows));
  });
}

function print(options: Options, result: Message, text: string): void {
  printResult(options, { ...result, $typeName: undefined }, text);
}

import { readFileSync } from "node:fs";
import { CommandContext } from "@hexad/cli";
import type { Environment } from "@hexad/server";
import { Argument, Command } from "commander";
import { addBackupCommands } from "./backup/commands.ts";
import { runConsole } from "./console.ts";
import { dev } from "./dev.ts";
import { addDoctorCommand } from "./doctor.ts";
import { addKeyCommands } from "./keys.ts";
import { serve } from "./serve.ts";
import { services } from "./services.ts";

export function createProgram(env: Environment): Command {
  // The root package is the product, and this code runs from its dist/.
  const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")) as {
    version: string;
  };
  const program = new Command("hexad")
    .description("Well-known web APIs that you run yourself, over REST and gRPC.")
    .version(version)
    .showHelpAfterError("(add --help for usage)")
    .exitOverride();

  program
    .command("dev")
    .description("run every service, with a local Redis, certificates, keys and demo data")
    .option("--no-demo", "load no demo data, and remove the demo's hashes and breaches")
    .action((options: { demo: boolean }) => dev(env, options));

  program
    .command("serve")
    .description("run services in production")
    .addArgument(new Argument("<service...>", "which to run").choices([...services.map(({ name }) => name), "all"]))
    .action((names: string[]) => serve(env, names));

  program
    .command("console")
    .description("serve the console for services that run apart")
    .action(() => runConsole(env));

  addKeyCommands(program.command("keys").description("manage API keys"), env);
  addBackupCommands(program, env);
  addDoctorCommand(program, env);

  for (const service of services) {
    service.commands?.(
      program.command(service.name).description(service.summary),
      new CommandContext(service.name, env),
    );
  }
  return program;
}

import { CommandContext, Logins, notify, printResult, resultCommand, table } from "@hexad/cli";
import { SignInService } from "@hexad/contracts/hexad/api/v1/sign_in_pb";
import { discover, scopesFor, signInOnOtherDevice } from "@hexad/oidc";
import type { Environment } from "@hexad/service";
import type { Command } from "commander";
import { allServices } from "./services.ts";

/** By URL. */
type Servers = Map<string, CommandContext>;

export function addLoginCommands(program: Command, env: Environment): void {
  resultCommand(program, "login", "sign in with the server's identity provider, in place of the admin token").action(
    async (options: { json?: boolean }) => {
      const { actor, roles } = await logIn(await serversOf(env), new Logins(env));
      if (env.HEXAD_ADMIN_TOKEN || env.HEXAD_ADMIN_TOKEN_FILE)
        notify("HEXAD_ADMIN_TOKEN is set, and commands use it before a login");
      printResult(options, { actor, roles }, `Signed in as ${actor}.\n${table(Object.entries(roles))}`);
    },
  );

  resultCommand(program, "logout", "forget the login").action(async (options: { json?: boolean }) => {
    const urls = [...(await serversOf(env)).keys()];
    await new Logins(env).remove(urls);
    printResult(options, { urls }, `Signed out of ${urls.join(", ")}.`);
  });
}

/** One login serves all the addresses that the settings name. */
async function serversOf(env: Environment): Promise<Servers> {
  const servers: Servers = new Map();
  for (const { name } of allServices) {
    const context = new CommandContext(name, env);
    const url = await context.serverUrl();
    if (url !== undefined) servers.set(url, context);
  }
  if (servers.size === 0) throw new Error("set HEXAD_URL to the server's address");
  return servers;
}

async function logIn(servers: Servers, logins: Logins) {
  const offers = await Promise.all(
    [...servers].map(([url, context]) =>
      context.withClient(SignInService, { url }, (client) => client.getProvider({})),
    ),
  );
  const { issuer = "", clientId = "", scopes } = offers[0] ?? {};
  if (offers.some((offer) => offer.issuer !== issuer || offer.clientId !== clientId))
    throw new Error("the servers name different identity providers; log in to each with only its URL set");

  const provider = await discover(issuer, clientId);
  const tokens = await signInOnOtherDevice(provider, scopesFor(provider, scopes, ["offline_access"]), (url, code) =>
    notify(`to sign in, open ${url} and confirm the code ${code}`),
  );
  const caller = await callerOf(servers, tokens.idToken);
  await logins.save({ urls: [...servers.keys()], issuer, clientId, ...tokens });
  return caller;
}

/** A user may have a role on some of the servers only. */
async function callerOf(servers: Servers, token: string): Promise<{ actor: string; roles: Record<string, string> }> {
  const answers = await Promise.allSettled(
    [...servers].map(([url, context]) =>
      context.withClient(SignInService, { url, token }, (client) => client.getCaller({})),
    ),
  );
  const known = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
  if (known[0] === undefined) throw (answers[0] as PromiseRejectedResult).reason;
  return { actor: known[0].actor, roles: Object.fromEntries(known.flatMap(({ roles }) => Object.entries(roles))) };
}

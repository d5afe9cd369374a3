import { X509Certificate } from "node:crypto";
import { Health } from "@hexad/contracts/grpc/health/v1/health_pb";
import { CommandContext, finding, type Finding, printResult, runningDev, table } from "@hexad/cli";
import { messageOf } from "@hexad/errors";
import { inspectRedis } from "@hexad/redis";
import { readIdentity, serverSettings } from "@hexad/server";
import {
  commonSettings,
  connectServiceRedis,
  type Environment,
  keepsDataInRedis,
  readSettings,
  RESTORE_MARK,
  withoutAccepted,
} from "@hexad/service";
import { type CliService, services } from "./services.ts";

const DAY_MS = 86_400_000;
const EXPIRY_WARNING_DAYS = 14;
const SERVER_TIMEOUT_MS = 10_000;
const FULL_ENOUGH_TO_WARN = 0.85;

export async function doctor(env: Environment, names: string[], options: { json?: boolean }): Promise<void> {
  const chosen = services.filter(({ name }) => names.length === 0 || names.includes(name));
  const loaded = await Promise.all(chosen.map((service) => service.loadCli()));
  const checked = await Promise.all(loaded.map((service) => checkService(service, env)));
  const findings = tagged("server", await attempt("TLS", () => checkCertificate(env)));
  // One at a time, and last: loading their code holds up the process, which would use up other checks' time limits.
  for (const { name, found, diagnose } of checked) findings.push(...tagged(name, [...found, ...(await diagnose())]));
  const rows = findings.map(({ level, service, subject, message }) => [level, service, subject, message]);
  printResult(options, findings, table(rows));
  if (findings.some(({ level }) => level === "problem")) process.exitCode = 1;
}

function tagged(service: string, findings: Finding[]) {
  return findings.map((found) => ({ service, ...found }));
}

/** A check that fails is itself the finding, and does not stop the others. */
async function attempt(subject: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    return [finding("problem", subject, messageOf(error))];
  }
}

/** Checks what every service has, and returns what runs the service's own checks. */
async function checkService(service: CliService, env: Environment) {
  let diagnose = (): Promise<Finding[]> => Promise.resolve([]);
  const found = await attempt("settings", async () => {
    const { url } = readSettings(commonSettings, env, service.name);
    const settings = readSettings(service.settings, env);
    const context = new CommandContext(service.name, env);
    const isLocal = url === undefined || ["127.0.0.1", "localhost", "[::1]"].includes(new URL(url).hostname);
    diagnose = () => attempt("checks", async () => (await service.diagnose?.({ context, settings, isLocal })) ?? []);
    const checks = await Promise.all([
      attempt("Redis", () =>
        keepsDataInRedis(service, env) ? checkRedis(service.name, env, isLocal) : checkLimitsRedis(service.name, env),
      ),
      attempt("server", () => checkServer(service, context)),
    ]);
    return checks.flat();
  });
  return { name: service.name, found, diagnose };
}

async function checkCertificate(env: Environment): Promise<Finding[]> {
  const { tlsCert: cert, tlsKey: key, tlsClientCa: ca } = readSettings(serverSettings, env);
  if (cert === undefined && key === undefined) return [finding("ok", "TLS", "no certificate of your own is set")];
  if (cert === undefined || key === undefined) throw new Error("set both HEXAD_TLS_CERT and HEXAD_TLS_KEY");
  const { validFrom, validTo, subjectAltName } = new X509Certificate((await readIdentity({ cert, key, ca })).cert);
  const daysLeft = (Date.parse(validTo) - Date.now()) / DAY_MS;
  if (daysLeft < 0) throw new Error(`the certificate ended on ${validTo}; replace it`);
  if (Date.parse(validFrom) > Date.now())
    throw new Error(`the certificate starts only on ${validFrom}; check the clock`);
  if (!subjectAltName) throw new Error("the certificate names no host, so clients refuse it; give it subjectAltName");
  return daysLeft < EXPIRY_WARNING_DAYS
    ? [finding("warning", "TLS", `the certificate ends on ${validTo}; renew it`)]
    : [finding("ok", "TLS", `for ${subjectAltName}, until ${validTo}`)];
}

async function checkRedis(service: string, env: Environment, isLocal: boolean): Promise<Finding[]> {
  const { redisUrl, dataDir } = readSettings(commonSettings, env, service);
  const url = redisUrl ?? (await runningDev(dataDir))?.redisUrl;
  if (url === undefined) {
    const why = isLocal ? "none is set: `hexad dev` runs its own, and `hexad serve` needs" : "not checked; set";
    return [finding("warning", "Redis", `${why} HEXAD_REDIS_URL`)];
  }
  let failure: string | undefined;
  using redis = await connectServiceRedis(service, url, env, (cause) => (failure = cause));
  if (failure !== undefined) throw new Error(`it cannot be reached: ${failure}; check HEXAD_REDIS_URL and the network`);

  const problems = withoutAccepted(await inspectRedis(redis, { readConfig: true }), service, env);
  const findings = problems.map(({ severity, message }) =>
    finding(severity === "fatal" ? "problem" : "warning", "Redis", message),
  );
  // As a script, since every store is one, and a user may lack the right to run them or to use this prefix.
  const restoring = await redis.call((client) =>
    client.eval("return redis.call('EXISTS', KEYS[1])", 1, redis.key(RESTORE_MARK)),
  );
  if (restoring === 1) findings.push(finding("problem", "Redis", "a restore has not finished; run it again"));
  findings.push(...(await redis.callEach((node) => node.info())).flatMap(checkPrimary));
  return findings.length > 0 ? findings : [finding("ok", "Redis", "answers, persists and does not evict")];
}

/** A service that keeps its data elsewhere works without it. */
async function checkLimitsRedis(service: string, env: Environment): Promise<Finding[]> {
  const { redisUrl } = readSettings(commonSettings, env, service);
  if (redisUrl === undefined) return [finding("ok", "Redis", "none is needed; without one, no rate limit applies")];
  let failure: string | undefined;
  (await connectServiceRedis(service, redisUrl, env, (cause) => (failure = cause))).close();
  return failure === undefined
    ? [finding("ok", "Redis", "answers, and keeps only rate limits")]
    : [finding("warning", "Redis", `it cannot be reached, so no rate limit applies: ${failure}`)];
}

function checkPrimary(info: string): Finding[] {
  const fact = (name: string) => new RegExp(`^${name}:(\\S*)`, "m").exec(info)?.[1] ?? "";
  const share = Number(fact("used_memory")) / (Number(fact("maxmemory")) || Infinity);
  const fullness = `it is ${Math.round(share * 100)}% full; raise its maxmemory`;
  const checks: [isAmiss: boolean, Finding["level"], message: string][] = [
    [parseFloat(fact("redis_version")) < 7, "problem", "it is older than 7.0; upgrade it"],
    [fact("role") === "slave", "problem", "it is a replica, and takes no writes; point the URL at the primary"],
    [/^aof_last_(write|bgrewrite)_status:err/m.test(info), "problem", "it cannot write its log; check its disk"],
    [share > FULL_ENOUGH_TO_WARN, share < 1 ? "warning" : "problem", fullness],
  ];
  return checks.flatMap(([isAmiss, level, message]) => (isAmiss ? [finding(level, "Redis", message)] : []));
}

async function checkServer({ name, keyService }: CliService, context: CommandContext): Promise<Finding[]> {
  if (!(await context.hasServer()))
    return [finding("warning", "server", "none runs here; start one, or set HEXAD_URL")];
  const limit = { timeoutMs: SERVER_TIMEOUT_MS };
  await context.withAdmin(Health, (health) => health.check({ service: name }, limit));
  if (keyService) await context.withAdmin(keyService, (keys) => keys.listKeys({}, limit));
  return [finding("ok", "server", keyService ? "answers, and takes the admin token" : "answers")];
}

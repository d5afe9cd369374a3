import type { ConnectError } from "@connectrpc/connect";
import { errorToJson } from "@connectrpc/connect/protocol-connect";
import { bearerToken } from "@hexad/auth";
import { readOidcSettings, Users } from "@hexad/oidc";
import { adminTokenMatcher, type Pages, type PageRequest } from "@hexad/server";
import { commonSettings, type Environment, readSettings } from "@hexad/service";
import { httpStatusOf, jsonReply, type RestReply, textReply } from "@hexad/transcoder";
import { referenceDocument } from "./document.ts";
import { askToSignIn, notForwarded, notRelayed, signInRequired, signInToSend } from "./errors.ts";
import { Files } from "./files.ts";
import { forward } from "./forward.ts";
import { relay } from "./relay.ts";
import { withHeaders } from "./replies.ts";
import { type Session, SignOn } from "./sign-on.ts";
import type { Upstream } from "./upstream.ts";

const ROOT = "/console/";
const API = `${ROOT}api/`;
const AUTH = `${ROOT}auth/`;
const RELAY = `${ROOT}relay/`;
const REFERENCE_DOCUMENT = `${ROOT}reference/openapi.json`;

/** A service's name, then the path of an RPC. No REST route has that shape. */
const CALL = /^(\w+)(\/\w+(?:\.\w+)+\/\w+)$/;

/** Its answer holds the caller's credential, which the page must never get. */
const ECHOES_CREDENTIAL = "/hexad.kv.v1.AclService/GetOwnToken";

interface Options {
  /** The services are on the console's own ports, so relaying a request opens nothing to anybody. */
  sharesPorts?: boolean;
  /** The CA that the API reference's curl commands must trust. */
  caFile?: string;
}

/** Serves the page, and forwards its calls. Whoever holds HEXAD_ADMIN_TOKEN is an admin of every upstream. */
export function consolePages(env: Environment, upstreams: () => Upstream[], options: Options = {}): Pages {
  const settings = readSettings(commonSettings, env);
  if (settings.adminTokens === undefined) {
    throw new Error("the console needs a token to sign in with: set HEXAD_ADMIN_TOKEN to a long random secret");
  }
  const isAdminToken = adminTokenMatcher(settings);
  const files = new Files();

  const names = () => upstreams().map(({ name }) => name);
  const signOn = signOnOf(env, names);

  /** Undefined if the caller is not signed in. */
  async function callerOf(request: PageRequest): Promise<Partial<Session> | undefined> {
    const token = bearerToken(request.exchange.headers.authorization);
    return token === undefined ? signOn?.sessionOf(request) : isAdminToken(token) ? {} : undefined;
  }

  /** Tells the page whether to offer single sign-on, and whom its cookie signs in. */
  async function answerSession(request: PageRequest): Promise<RestReply> {
    const { user } = (await signOn?.sessionOf(request).catch(() => undefined)) ?? {};
    const roles = user && Object.fromEntries(names().map((name) => [name, user.roleIn(name)]));
    const signedIn = user && { id: user.id, remainingMs: user.expiresMs - Date.now(), roles };
    return withHeaders(jsonReply(200, JSON.stringify({ hasSignOn: signOn !== undefined, user: signedIn })));
  }

  async function answerCall(request: PageRequest): Promise<RestReply | undefined> {
    const { exchange, refuse } = request;
    const path = exchange.path.slice(API.length);
    if (path === "session") return answerSession(request);
    const { user, token } = (await callerOf(request)) ?? (await refuse(signInRequired()).catch(askToSignIn));
    if (path === "services")
      return jsonReply(200, JSON.stringify(names().filter((name) => user?.roleIn(name) !== "none")));
    const [, service, rpc] = CALL.exec(path) ?? [];
    const upstream = upstreams().find(({ name }) => name === service);
    if (upstream === undefined || rpc === undefined || exchange.method !== "POST") throw notForwarded();
    if (rpc === ECHOES_CREDENTIAL) throw notForwarded();
    await forward(request, upstream, rpc, token ?? upstream.adminToken);
    return undefined;
  }

  async function answerRelay(request: PageRequest): Promise<undefined> {
    const { exchange, refuse } = request;
    if (!options.sharesPorts && !(await callerOf(request))) await refuse(signInToSend());
    const upstream = upstreams().find(({ name }) => exchange.path === RELAY + name);
    if (upstream === undefined) throw notRelayed();
    await relay(exchange, upstream);
  }

  return {
    name: "console",
    claims: (path) => path.startsWith(ROOT) || path === "/console",
    async answer(request) {
      const { path, method } = request.exchange;
      if (path.startsWith(API)) return answerCall(request);
      if (path.startsWith(RELAY)) return answerRelay(request);
      const ofSignOn = path.startsWith(AUTH) ? signOn?.answer(path.slice(AUTH.length), request) : undefined;
      if (ofSignOn) return ofSignOn;
      if (method !== "GET" && method !== "HEAD")
        return withHeaders(textReply(405, "use GET\n"), { allow: "GET, HEAD" });
      // Relative, so that it holds behind a proxy.
      if (!path.startsWith(ROOT)) return withHeaders(textReply(302, ""), { location: "console/" });
      if (path === REFERENCE_DOCUMENT) {
        return jsonReply(200, JSON.stringify(await referenceDocument(upstreams(), options.caFile)));
      }
      return files.reply(path.slice(ROOT.length), request.exchange);
    },
    errorReply,
  };
}

function signOnOf(env: Environment, services: () => string[]): SignOn | undefined {
  const oidc = readOidcSettings(env);
  return oidc && new SignOn(new Users(oidc), services, readSettings(commonSettings, env, "console").publicUrl);
}

/** In Connect's shape, as the page's clients expect. */
function errorReply(error: ConnectError): RestReply {
  const reply = jsonReply(httpStatusOf(error), JSON.stringify(errorToJson(error, undefined)));
  return { ...reply, headers: { ...Object.fromEntries(error.metadata), ...reply.headers } };
}

import { type Environment, readSettings, type SettingsSchema, settingTypes as types } from "@hexad/service";
import { isSecure } from "./provider.ts";
import { parseRule, RULE } from "./roles.ts";

const rule = types.matching(RULE, "a list such as sre=admin,support=viewer,ml=editor:tpu").transform(parseRule);

export const oidcSettings = {
  issuer: {
    name: "HEXAD_OIDC_ISSUER",
    type: types.text.refine(isSecure, "must be an https:// URL, or an http:// one on a loopback address"),
    doc: "The OpenID provider for [single sign-on](access.md). Without it, the admin token is the only operator.",
  },
  clientId: { name: "HEXAD_OIDC_CLIENT_ID", type: types.text, doc: "The console's client id at that provider." },
  clientSecret: {
    name: "HEXAD_OIDC_CLIENT_SECRET",
    secret: true,
    type: types.text,
    doc: "That client's secret. Only the console needs it.",
  },
  cliClientId: {
    name: "HEXAD_OIDC_CLI_CLIENT_ID",
    type: types.text,
    doc: "The id of the public client that `hexad login` uses for the device flow.",
  },
  roles: {
    name: "HEXAD_OIDC_ROLES",
    type: types.list(rule),
    doc: "The role of each group, in all services or in one: `sre=admin,support=viewer,ml=editor:tpu`.",
  },
  groupsClaim: {
    name: "HEXAD_OIDC_GROUPS_CLAIM",
    fallback: "groups",
    type: types.text,
    doc: "The claim that holds a user's groups. Dots lead into objects, as in `realm_access.roles`.",
  },
  scopes: {
    name: "HEXAD_OIDC_SCOPES",
    type: types.list(types.matching(/^\S+$/, "scopes with commas between them")),
    doc: "The scopes to ask for besides `openid`. Without it, `email`, `profile` and `groups` where the provider lists them.",
  },
} satisfies SettingsSchema;

export type OidcSettings = NonNullable<ReturnType<typeof readOidcSettings>>;

/** Undefined if single sign-on is off. */
export function readOidcSettings(env: Environment) {
  const settings = readSettings(oidcSettings, env);
  const { issuer, clientId, roles = [], ...others } = settings;
  if (issuer === undefined) return undefined;
  if (clientId === undefined) throw new Error("HEXAD_OIDC_ISSUER is set, so set HEXAD_OIDC_CLIENT_ID too");
  return { issuer, clientId, roles, ...others, clientSecret: () => settings.clientSecret };
}

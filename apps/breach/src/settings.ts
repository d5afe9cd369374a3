import { isIP } from "node:net";
import { allowListType } from "@hexad/egress/setting";
import { type SettingsSchema, settingTypes as types } from "@hexad/service";

export const TIERS = 4;

/** In the forms that Node's resolver takes. */
function isDnsServer(text: string): boolean {
  const [, v4, v6, port] = /^(?:([\d.]+)|\[(.+)\]):(\d+)$/.exec(text) ?? [];
  return port === undefined ? isIP(text) > 0 : isIP(v4 ?? v6 ?? "") === (v4 ? 4 : 6) && +port > 0 && +port < 65_536;
}

export const settings = {
  tierRpm: {
    name: "HEXAD_BREACH_TIER_RPM",
    fallback: "10,50,100,500",
    type: types.list(types.integer(1, 60_000_000), TIERS),
    doc: "Account and paste searches per minute, for tiers 1 to 4. A key's own `--rpm` overrides it.",
  },
  tierAccounts: {
    name: "HEXAD_BREACH_TIER_ACCOUNTS",
    fallback: "25,100,500,1000000",
    type: types.list(types.integer(0, 2 ** 31 - 1), TIERS),
    doc: "The largest searchable domain, in breached addresses, for tiers 1 to 4.",
  },
  acceptableUseUrl: {
    name: "HEXAD_BREACH_ACCEPTABLE_USE_URL",
    type: types.url("https", "http"),
    doc: "Your acceptable-use rules, to which a 429 points. Without it, a 429 refers to the operator.",
  },
  dnsServers: {
    name: "HEXAD_BREACH_DNS_SERVERS",
    type: types.list(types.text.refine(isDnsServer, "must be IP addresses, each with an optional port")),
    doc: "The DNS servers that domain verification asks, as in `10.0.0.2,10.0.0.3:5353`. Without it, the system's.",
  },
  webhookAllow: {
    name: "HEXAD_BREACH_WEBHOOK_ALLOW",
    type: allowListType,
    doc: "The hosts and CIDR ranges that [alerts' webhooks](breach.md#alerts) may reach, each with an optional port, as in `siem.corp.example,10.1.0.0/16:8443`. Without it, none.",
  },
  smtpUrl: {
    name: "HEXAD_SMTP_URL",
    secret: true,
    type: types.url("smtp", "smtps"),
    doc: "The mail server for alerts, as in `smtps://user:password@mail.corp.example`. `smtp://` uses STARTTLS if the server offers it; add `?requireTLS=true` to insist.",
  },
  smtpFrom: {
    name: "HEXAD_SMTP_FROM",
    fallback: "hexad@localhost.localdomain",
    type: types.matching(/^[^\r\n]+@[^\r\n]+$/, "an e-mail address"),
    doc: "The sender of that mail. Most mail servers need one of their own domain.",
  },
  testAccounts: {
    name: "HEXAD_BREACH_TEST_ACCOUNTS",
    fallback: "false",
    type: types.boolean,
    doc: "Serves the API's test accounts and test key. On in `dev` with demo data.",
  },
  testDomain: {
    name: "HEXAD_BREACH_TEST_DOMAIN",
    fallback: "hibp-integration-tests.com",
    type: types.matching(/^[a-z\d][a-z\d.-]*$/, "a domain name in lower case"),
    doc: "The domain of the test accounts.",
  },
} satisfies SettingsSchema;

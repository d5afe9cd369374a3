import { type SettingsSchema, settingTypes as types } from "@hexad/server";

export const TIERS = 4;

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

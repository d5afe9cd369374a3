import { allowListType } from "@hexad/egress/setting";
import { commonSettings, type SettingsSchema, settingTypes } from "@hexad/service";

export const settings = {
  rpm: {
    name: "HEXAD_FLOWS_RPM",
    fallback: "6000",
    type: settingTypes.integer(1, 60_000_000),
    doc: "Requests per minute for each account and each API key. A key's own `--rpm` overrides it.",
  },
  allow: {
    name: "HEXAD_FLOWS_ALLOW",
    type: allowListType,
    doc: "The hosts and CIDR ranges that [HTTP and function widgets](flows.md#requests-and-the-gateway) may reach, each with an optional port. Without it, they reach nothing.",
  },
  gatewayUrl: {
    name: "HEXAD_FLOWS_GATEWAY_URL",
    secret: true,
    type: settingTypes.url("https", "http"),
    doc: "A server that speaks Twilio's Messages API, to which sent messages are delivered. A user name and password in it are sent as Basic credentials.",
  },
  retentionSeconds: {
    name: "HEXAD_FLOWS_RETENTION_SECONDS",
    fallback: "2592000",
    type: settingTypes.integer(1, 315_360_000),
    doc: "How long ended executions and sent messages are kept. The default is 30 days.",
  },
  redisUrl: {
    ...commonSettings.redisUrl,
    doc: "As above. Widgets cannot reach this Redis, whatever `HEXAD_FLOWS_ALLOW` lists.",
  },
} satisfies SettingsSchema;

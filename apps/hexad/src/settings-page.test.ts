import { auditSettings } from "@hexad/audit";
import { oidcSettings } from "@hexad/oidc";
import { serverSettings } from "@hexad/server";
import { commonSettings } from "@hexad/service";
import { expect, test } from "vitest";
import { services } from "./services.ts";

const INTRODUCTION = `# Settings

<!-- Generated from the settings' schemas. Update with: npx vitest run settings-page --update -->

Settings are environment variables. They are checked at start-up, and an empty one counts as unset. Those marked † can be
set for one service, as in \`HEXAD_BREACH_REDIS_URL\`. Those marked ‡ can be
[read from a file](operations.md#secrets-in-files), as in \`HEXAD_ADMIN_TOKEN_FILE\`.
`;

function section(title, schema) {
  const rows = Object.values(schema).map(
    ({ name, perService, secret, fallback, doc }) =>
      `| \`${name}\`${perService ? " †" : ""}${secret ? " ‡" : ""} | ${fallback ? `\`${fallback}\`` : ""} | ${doc} |\n`,
  );
  return rows.length === 0
    ? ""
    : `\n## ${title}\n\n| Name | Default | Meaning |\n| --- | --- | --- |\n${rows.join("")}`;
}

test("docs/settings.md is what the schemas say", async () => {
  const servers = await Promise.all(services.map((service) => service.loadServer()));
  const sections = [
    section("The process", serverSettings),
    section("Every service", commonSettings),
    section("Single sign-on", oidcSettings),
    section("The audit trail", auditSettings),
    ...servers.map(({ name, settings }) => section(name, settings)),
  ];
  await expect(INTRODUCTION + sections.join("")).toMatchFileSnapshot("../../../docs/settings.md");
});

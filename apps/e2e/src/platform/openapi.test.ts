import { startDev } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { basic } from "../flows/clients.ts";

const server = shared(() => startDev({}, []));
const document = async () => (await (await server()).request("/openapi.json")).json();

test("/openapi.json is valid, and spells parameters as each API does", async () => {
  const api = await document();
  expect(await new Validator().validate(api)).toEqual({ valid: true });
  const parameters = (path) => api.paths[path].get.parameters.map((parameter) => `${parameter.in} ${parameter.name}`);
  expect(parameters("/range/{prefix}")).toEqual(
    expect.arrayContaining(["path prefix", "query mode", "header add-padding"]),
  );
  expect(parameters("/api/v3/breaches")).toEqual(["query Domain", "query IsSpamList"]);
  expect(
    api.paths["/v2/Flows/{sid}/TestUsers"].post.requestBody.content["application/x-www-form-urlencoded"].schema,
  ).toEqual({
    type: "object",
    properties: { TestUsers: { type: "array", items: { type: "string" } } },
    required: ["TestUsers"],
  });
});

test.each([
  ["/api/v3/breachedaccount/{account}", 200],
  ["/api/v3/breachedaccount/{account}?truncateResponse=false", 200],
  ["/api/v3/breachedaccount/{account}?truncateResponse=what", 400],
  ["/api/v3/pasteaccount/{account}", 200],
  ["/api/v3/breacheddomain/{domain}", 200],
  ["/api/v3/subscribeddomains", 200],
  ["/api/v3/subscription/status", 200],
  ["/api/v3/breaches", 200],
  ["/v2/Flows", 200],
  ["/v2/Flows?PageSize=0", 400],
  ["/v2/Flows/{sid}", 200],
  ["/v2/Flows/{sid}/Revisions?PageSize=1", 200],
  ["/v2/Flows/{sid}/TestUsers", 200],
])("the real answer to %s matches it", async (template, status) => {
  const hexad = await server();
  const { keys } = hexad.info;
  const get = (path) => hexad.request(path, { headers: { "hibp-api-key": keys.breach.secret, ...basic(keys.flows) } });
  const values = {
    account: "demo@example.com",
    domain: "example.com",
    sid: (await get("/v2/Flows")).json().flows[0].sid,
  };
  const answer = await get(template.replace(/\{(\w+)\}/, (_, name) => values[name]));

  const { paths, components } = await document();
  for (const schema of Object.values(components.schemas)) schema.additionalProperties = false;
  const { responses } = paths[template.split("?")[0]].get;
  const { schema } = (responses[status] ?? responses.default).content["application/json"];
  const matches = new Ajv2020({ strict: false, validateFormats: false }).compile({ ...schema, components });
  expect([answer.status, matches(answer.json()), matches.errors]).toEqual([status, true, null]);
});

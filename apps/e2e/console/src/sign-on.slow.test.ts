import { readFileSync } from "node:fs";
import { KvService } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { IdentityProvider } from "@hexad/e2e-access/identity-provider.ts";
import { launchBrowser, startDev } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { expect, test } from "vitest";
import { openTab } from "./tab.ts";

const provider = shared(() => IdentityProvider.start());
const browser = shared(launchBrowser);
const server = shared(async () => {
  const hexad = await startDev({ ...(await provider()).settings, HEXAD_AUDIT_LOG: "true" }, []);
  await (await provider()).allowRedirects([`${hexad.info.httpUrl}/console/auth/callback`]);
  return hexad;
});

async function signInAs(name, expectedStatuses = []) {
  const tab = await openTab(await browser(), `${(await server()).info.httpUrl}/console/`);
  tab.expectsOrigin((await provider()).issuer);
  // The provider has no icon.
  for (const status of [404, ...expectedStatuses]) tab.expectsStatus(status);
  await signIn(tab, name);
  return tab;
}

async function signIn(tab, name) {
  await tab.button("Use single sign-on").click();
  await tab.field("Name").fill(name);
  await tab.button("Continue").click();
}

async function viewsOf(tab) {
  await tab.link("API keys").waitFor();
  return (await tab.page.getByRole("navigation", { name: "Views" }).getByRole("link").allInnerTexts()).map((text) =>
    text.trim(),
  );
}

async function offers(tab, view, waitsFor, button) {
  await tab.link(view).click();
  await tab.sees(waitsFor, tab.page.getByRole("region"));
  return (await tab.page.getByRole("button", { name: button }).count()) > 0;
}

test.each([
  ["viewer", { kv: false, audit: false, newNode: false, newRun: false, testUsers: false, search: false, keys: false }],
  ["editor", { kv: true, audit: false, newNode: true, newRun: true, testUsers: true, search: true, keys: false }],
  ["admin", { kv: true, audit: true, newNode: true, newRun: true, testUsers: true, search: true, keys: true }],
])("%s signs in at the provider, and is offered just what the role allows", async (name, expected) => {
  await using tab = await signInAs(name);
  await tab.sees(`${name}@example.com`);
  const views = await viewsOf(tab);
  await tab.link("Page speed").click();
  const newRun = await offers(tab, "Sites", "Live", /^(New run|Delete)/);
  await tab.link("Breaches").click();
  await tab.link("Catalogue").waitFor();
  expect({
    newRun,
    search: (await tab.link("Account search").count()) > 0,
    kv: views.includes("Key/value"),
    audit: views.includes("Audit"),
    keys: await offers(tab, "API keys", "Tier", /^(New key|Revoke)/),
    testUsers: await offers(tab, "Flows", /^Revisions$/, /^Add$/),
    newNode: await offers(tab, "TPU", "process driver", /^(New node|Delete|Stop)/),
  }).toEqual(expected);
});

test("a role in one service opens only that, and a user with no role is told so", async () => {
  await using ml = await signInAs("ml");
  expect(await viewsOf(ml)).toEqual(["Overview", "TPU", "API keys"]);
  await using nobody = await signInAs("nobody", [403]);
  await nobody.sees("nobody@example.com has no role here");
  const { child } = await server();
  await child.until(() => /"actor":"nobody@example.com".*"SignIn".*"permission_denied"/.test(child.stdout));
});

test("a change in the console is recorded under the user's name, and the Audit view finds it and saves it as CSV", async () => {
  const hexad = await server();
  await hexad.admin(KvService).put({ key: "=audited", value: Buffer.from("x") });
  await using tab = await signInAs("admin");
  await tab.link("Key/value").click();
  await tab.type("Open or add a key", "=audited", "Enter");
  await tab.button("Delete =audited").click();
  await tab.button("Delete", tab.page.getByRole("dialog")).click();
  await tab.page.getByRole("dialog").waitFor({ state: "detached" });

  await tab.link("Audit").click();
  await tab.field("Service").selectOption("kv");
  await tab.field("Target").fill("=aud");
  await tab.type("Actor", "admin@example.com", "Enter");
  await tab.page.getByRole("row", { name: /admin@example.com.*Delete.*=audited.*ok/ }).waitFor();
  await tab.audit("audit");
  const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.button("Download CSV").click()]);
  const csv = readFileSync(await download.path(), "utf8");
  expect(csv).toContain(`"kv","admin@example.com","127.0.0.1","Delete","'=audited","ok"`);
  expect(csv).not.toContain('"Put"');
});

test("no script can read the credential, no other site can use it, and sign-out and expiry end it", async () => {
  const [hexad, idp] = [await server(), await provider()];
  await using tab = await signInAs("admin");
  await tab.link("API keys").waitFor();
  const readable = await tab.page.evaluate(
    "JSON.stringify([document.cookie, localStorage, sessionStorage, location.href])",
  );
  expect(readable).not.toContain("eyJ");
  const { value } = (await tab.page.context().cookies()).find(({ name }) => name === "hexad-session");
  const ask = async (more) =>
    (
      await fetch(`${hexad.info.httpUrl}/console/api/services`, {
        headers: { cookie: `hexad-session=${value}`, ...more },
      })
    ).status;
  expect([await ask({ "x-requested-with": "page" }), await ask({})]).toEqual([200, 401]);

  await tab.button("Sign out").click();
  await tab.button("Use single sign-on").waitFor();
  await tab.page.reload();
  expect(await ask({ "x-requested-with": "page" })).toBe(401);

  idp.idTokenSeconds = 5;
  tab.expectsStatus(401);
  await signIn(tab, "admin");
  await tab.sees("your sign-in has ended");
  idp.idTokenSeconds = 3600;
});

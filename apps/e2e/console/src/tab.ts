import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect } from "vitest";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 375, height: 740 };

/** Colours that fade from one scheme to the other have any contrast on the way. A page may switch a frame late. */
const SETTLED = `(async () => {
  for (let quietFrames = 0; quietFrames < 3; ) {
    await new Promise(requestAnimationFrame);
    const fading = document.getAnimations().filter((animation) => animation instanceof CSSTransition);
    for (const transition of fading) transition.finish();
    quietFrames = fading.length > 0 ? 0 : quietFrames + 1;
  }
})()`;

/** Markup that would leave a trace if it were ever taken for markup. */
export const MARKUP = `<img src=x onerror=alert(1)><b>bold`;

/** A browser tab that fails its test at any console error, dialog, or request to another origin. */
export async function openTab(browser, address) {
  const context = await browser.newContext({
    viewport: WIDE,
    locale: "en-GB",
    timezoneId: "UTC",
    ignoreHTTPSErrors: true,
    // Without a GPU, a turning spinner keeps a core busy.
    reducedMotion: "reduce",
  });
  const page = await context.newPage();
  page.setDefaultTimeout(30_000);
  const origins = [new URL(address).origin];
  const problems = [];
  const tolerated = [];
  page.on("console", (message) => {
    if (message.type() === "error" && !tolerated.some((text) => message.text().includes(text)))
      problems.push(message.text());
  });
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("dialog", (dialog) => problems.push(`a ${dialog.type()} dialog`) && dialog.dismiss());
  page.on("request", (request) => origins.includes(new URL(request.url()).origin) || problems.push(request.url()));
  await page.goto(address);

  const tab = {
    page,
    outcomes: page.getByRole("region", { name: "Outcomes" }),
    region: (name) => page.getByRole("region", { name, exact: true }),
    button: (name, within = page) => within.getByRole("button", { name, exact: true }),
    link: (name, within = page) => within.getByRole("link", { name, exact: true }),
    field: (name) => page.getByLabel(name, { exact: true }),
    sees: (text, within = page) => within.getByText(text).first().waitFor(),

    /** The browser logs every answer with an error status, the intended ones too. */
    expectsStatus: (status) => tolerated.push(`the server responded with a status of ${status}`),

    expectsOrigin: (origin) => origins.push(origin),

    expectsLostConnections: () => tolerated.push("net::ERR_FAILED"),

    /** It also reports handlers and styles in markup that a sanitiser only parses, in a document that runs nothing. */
    expectsPolicyReports: () => tolerated.push("violates the following Content Security Policy"),

    /** Keeps the calls to an address from leaving the browser until they are released. */
    async hold(url) {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      await page.route(url, (route) => released.then(() => route.continue()).catch(() => undefined));
      return { release };
    },

    /** A double click in which the page has time to change under the pointer, as it has under a person's. */
    async slowDoubleClick(target, between) {
      await target.click();
      await between();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    },

    /** Gets there with the Tab key alone. */
    async tabTo(target) {
      await target.waitFor();
      for (let presses = 0; presses < 80; presses++) {
        if (await target.evaluate((element) => element === element.ownerDocument.activeElement)) return;
        await page.keyboard.press("Tab");
      }
      throw new Error(`the keyboard cannot reach ${target}`);
    },

    async press(target) {
      await tab.tabTo(target);
      await page.keyboard.press("Enter");
    },

    async type(label, text, key = undefined) {
      await tab.tabTo(tab.field(label));
      await page.keyboard.press("ControlOrMeta+A");
      await page.keyboard.insertText(text);
      if (key) await page.keyboard.press(key);
    },

    /** Runs axe, light and wide and then dark and narrow. HEXAD_TEST_SCREENSHOTS names a folder for pictures of all four. */
    async audit(name) {
      await page.evaluate(`window.axe || void (() => { ${AXE} })()`);
      const folder = process.env.HEXAD_TEST_SCREENSHOTS;
      for (const [colorScheme, size, isAudited] of [
        ["dark", NARROW, true],
        ["light", NARROW, false],
        ["dark", WIDE, false],
        ["light", WIDE, true],
      ]) {
        if (!isAudited && !folder) continue;
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize(size);
        if (folder)
          await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${size.width}.png`), fullPage: true });
        if (!isAudited) continue;
        await page.evaluate(SETTLED);
        const { violations } = await page.evaluate(`axe.run({ resultTypes: ["violations"], preload: false })`);
        const serious = violations
          .filter(({ impact }) => impact === "serious" || impact === "critical")
          .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
        expect.soft(serious, `${name}, ${colorScheme}`).toEqual([]);
        expect.soft(await page.evaluate("document.documentElement.scrollWidth"), name).toBeLessThanOrEqual(size.width);
      }
    },

    /** The same, but only when pictures are wanted, for a state whose parts another test audits. */
    picture: (name) => process.env.HEXAD_TEST_SCREENSHOTS && tab.audit(name),

    async [Symbol.asyncDispose]() {
      const unexpected = [...problems];
      await context.close();
      expect.soft(unexpected).toEqual([]);
    },
  };
  return tab;
}

import { launchBrowser, startDev } from "@hexad/testing";
import { createToken, fill, keysUnder } from "./kv-server.ts";
import { type Figure, rounded, step } from "./report.ts";

const KEYS = 100_000;
const ROUNDS = 5;

/** Runs in the page, whose clock starts with the navigation. */
const FIRST_KEY_SHOWN = `new Promise((resolve, reject) => {
  const look = () => {
    if (document.querySelector(".tree a")?.innerText === "0000000") resolve(performance.now());
    else if (performance.now() > 60_000) reject(new Error("the keys did not show"));
    else requestAnimationFrame(look);
  };
  look();
})`;

export async function benchConsole(): Promise<Figure[]> {
  await using hexad = await startDev({ HEXAD_REDIS_URL: "", HEXAD_PAGESPEED_PUBLIC: "false" });
  const { httpUrl: url, adminToken } = hexad.info;
  const server = { name: "Hexad", url, adminToken, child: hexad.child };
  step(`writing ${rounded(KEYS)} keys`);
  await createToken(server);
  await fill(server, keysUnder("wide", KEYS));

  await using browser = await launchBrowser();
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await using context = await browser.newContext();
    const page = await context.newPage();
    await page.goto(`${url}/console/#token=${adminToken}`);
    await page.getByText("Healthy").first().waitFor();
    await page.goto("about:blank");
    await page.goto(`${url}/console/#/kv?prefix=bench/wide/`, { waitUntil: "commit" });
    times.push(await page.evaluate<number>(FIRST_KEY_SHOWN));
  }
  times.sort((a, b) => a - b);
  return [
    {
      what: `opening a kv prefix with ${rounded(KEYS)} keys`,
      value: times[ROUNDS >> 1] ?? NaN,
      unit: "ms",
      target: { atMost: 1000 },
      detail: `median of ${ROUNDS} page loads in Chromium, to the first keys; the slowest took ${rounded(Math.max(...times))} ms`,
    },
  ];
}

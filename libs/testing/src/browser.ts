import { CHROMIUM, provideProgram } from "@hexad/programs";
import type { Browser } from "playwright-core";
import { needProgram } from "./needs.ts";

/** A second list replaces Playwright's own, so this one repeats those that bear on input and on the network. */
const DISABLED_FEATURES = [
  ...["AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"],
  ...["HttpsUpgrades", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"],
  // Each window would load the address bar's two pop-ups, which takes a second of CPU.
  ...["WebUIOmniboxPopup", "WebUIOmniboxAimPopup"],
  // It would start a second renderer for each tab, which is never used.
  "SpareRendererForSitePerProcess",
];

export const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  `--disable-features=${DISABLED_FEATURES.join()}`,
  // Nothing but loopback can be reached.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** The machine's own Chromium, without a window. Its headless shell has the same engine, and opens a tab for less. */
export async function launchBrowser(): Promise<Browser> {
  const wanted = provideProgram({ ...CHROMIUM, names: ["chromium-headless-shell", ...CHROMIUM.names] });
  const { path } = await needProgram(wanted);
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: path, args: CHROMIUM_FLAGS });
}

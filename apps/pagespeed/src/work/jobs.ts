import type { MessageInitShape } from "@bufbuild/protobuf";
import type { AnalyzeResponseSchema } from "@hexad/contracts/hexad/pagespeed/v1/pagespeed_pb";
import type { Chromium } from "../browser/chromium.ts";
import type { Credentials } from "../credentials.ts";
import type { FaultKind } from "../fault.ts";
import type { Policy } from "../guard/policy.ts";
import type { Strategy } from "../load/devices.ts";

/** The operator's terms for a run's requests. */
export interface Network {
  policy: Policy;
  credentials: Credentials;
  /** Certificates to trust beside the usual ones, in PEM. */
  ca?: string;
  /** For the whole run. */
  timeoutMs: number;
}

export interface PageJob {
  url: string;
  strategy: Strategy;
  network: Network;
}

export interface RulesJob extends PageJob {
  /** Absent: the http collector. */
  chromium?: Chromium;
  rules: string[];
  screenshot: boolean;
  snapshots: boolean;
  firstPartyOnly: boolean;
}

export type RulesResult = Pick<MessageInitShape<typeof AnalyzeResponseSchema>, "report" | "resources">;

export interface LighthouseJob extends PageJob {
  chromium: Chromium;
  categories: string[];
  locale: string | undefined;
}

export interface LighthouseResult {
  finalUrl: string;
  fetchTime: string;
  json: string;
}

/** What a worker tells the server. */
export type WorkerMessage<Result> =
  | { type: "ready" }
  /** The process group of its Chromium, for as long as there is one. */
  | { type: "browser"; pid: number | undefined }
  | { type: "result"; result: Result }
  | { type: "fault"; kind: FaultKind; message: string; lighthouseCode: string | undefined }
  | { type: "no-browser"; message: string }
  | { type: "bug"; stack: string };

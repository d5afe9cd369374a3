// The entry of the process that does one v5 run. scripts/bundle.js builds it apart from the server.
import { runLighthouse } from "../browser/lighthouse.ts";
import { serveJobs } from "./serve-jobs.ts";

serveJobs(runLighthouse);

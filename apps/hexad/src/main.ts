#!/usr/bin/env node
import { notify } from "@hexad/cli";
import { hasErrorCode, messageOf } from "@hexad/errors";
import { CommanderError } from "commander";
import { createProgram } from "./program.ts";

// `hexad keys list | head` is no failure.
process.stdout.on("error", (error) => {
  if (!hasErrorCode(error, "EPIPE")) throw error;
});

try {
  await createProgram(process.env).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    // Commander has printed the message.
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    notify(messageOf(error));
    process.exitCode = 1;
  }
  // An import that failed may still be waiting for input that nobody will send.
  process.stdin.destroy();
}

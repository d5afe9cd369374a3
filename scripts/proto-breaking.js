// Compares the contracts with those of the last release, whose commit is named in proto/RELEASED.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const released = /^[0-9a-f]{40}$/m.exec(readFileSync("proto/RELEASED", "utf8"))?.[0];
if (released === undefined) {
  console.log("buf breaking: proto/RELEASED names no release yet");
  process.exit(0);
}

// Buf cannot read the release straight from git, since Google's imports live in node_modules.
const workspace = mkdtempSync(join(tmpdir(), "hexad-released-"));
try {
  const archive = execFileSync("git", ["archive", released, "proto", "buf.yaml"], { maxBuffer: Infinity });
  execFileSync("tar", ["-x", "-C", workspace], { input: archive });
  const imports = "node_modules/google-proto-files";
  cpSync(imports, join(workspace, imports), { recursive: true });
  execFileSync("buf", ["breaking", "proto", "--against", join(workspace, "proto")], { stdio: "inherit" });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(workspace, { recursive: true });
}

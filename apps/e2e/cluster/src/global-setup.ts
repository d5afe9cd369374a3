import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { apiServerProgram } from "@hexad/e2e-tpu/kubernetes/cluster.ts";
import { findExecutable, provideProgram } from "@hexad/programs";
import { repositoryRoot } from "@hexad/testing";
import { grpcurlProgram, traefikProgram } from "@hexad/testing/programs";
import { CACHE, HERE } from "./paths.ts";

const TOOLS = ["buildah", "busybox", "debootstrap", "micromamba", "mkfs.ext4", "mmdebstrap", "qemu-system-x86_64"];

const corednsProgram = () =>
  provideProgram({
    names: ["coredns"],
    version: { args: ["-version"], accept: /CoreDNS/ },
    conda: "coredns",
    advice: "Install CoreDNS, or micromamba to fetch it.",
  });

const run = (script, ...args) => execFileSync(join(HERE, script), args, { cwd: repositoryRoot, stdio: "inherit" });

/** Builds the guest once, and the images each time. */
export default async function setup() {
  if (process.getuid() !== 0 || TOOLS.some((tool) => !findExecutable([tool]))) {
    const packages = "buildah busybox-static debootstrap e2fsprogs mmdebstrap qemu-system-x86";
    throw new Error(`test:cluster runs as root on Debian 12, with micromamba and these packages: ${packages}`);
  }
  if (!existsSync(join(CACHE, "guest", "root"))) {
    const kubernetes = dirname((await apiServerProgram()).path);
    const others = [await corednsProgram(), await traefikProgram(), await grpcurlProgram()].map(({ path }) => path);
    run("guest/build.sh", join(CACHE, "guest"), join(kubernetes, "kubelet"), join(kubernetes, "kube-proxy"), ...others);
  }
  if (!process.env.HEXAD_TEST_SAME_IMAGES) run("build-images.sh", CACHE);
}

import { join } from "node:path";
import { provideProgram } from "@hexad/programs";
import { Child, needProgram, repositoryRoot } from "@hexad/testing";
import { parseAllDocuments } from "yaml";

export const CHART = join(repositoryRoot, "docker", "helm");
export const SERVICES = ["breach", "flows", "kv", "pagespeed", "passwords", "tpu"];

export const helmProgram = () =>
  provideProgram({
    names: ["helm"],
    version: { args: ["version"], accept: /Version:"v[3-9]/ },
    conda: "kubernetes-helm",
    advice: "Install Helm, or micromamba to fetch it.",
  });
let found;

/** Runs Helm for the release "hexad" with these values. With no kubeconfig it can reach no cluster. */
export async function helm(command, values = {}, kubeconfig = "/dev/null", files = []) {
  const { path, env } = await needProgram((found ??= helmProgram()));
  const chart = command === "uninstall" ? [] : [CHART, ...[...files, "-"].flatMap((file) => ["--values", file])];
  const args = [command, "hexad", ...chart, "--namespace", "hexad", "--kubeconfig", kubeconfig];
  return new Child(path, args, { env }).run(JSON.stringify(values));
}

/** The objects that the chart makes of these values. */
export async function render(values = {}, files = []) {
  const { code, stdout, stderr } = await helm("template", values, undefined, files);
  if (code !== 0) throw new Error(stderr);
  const all = parseAllDocuments(stdout).flatMap((document) => {
    if (document.errors.length > 0) throw document.errors[0];
    return document.toJS() ?? [];
  });
  const ofKind = (kind) => all.filter((object) => object.kind === kind);
  return {
    all,
    ofKind,
    names: (kind) => ofKind(kind).map(({ metadata }) => metadata.name.replace("hexad-", "")),
    get: (kind, name) => ofKind(kind).find(({ metadata }) => metadata.name === name),
  };
}

export function podOf({ spec }) {
  return (spec.jobTemplate?.spec ?? spec).template.spec;
}

/** The variables of a workload's container, by name. */
export function settingsOf(workload) {
  return Object.fromEntries(
    podOf(workload).containers[0].env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]),
  );
}

import { provideProgram } from "@hexad/programs";
import { redisServerProgram } from "@hexad/redis";
import { needProgram } from "./needs.ts";

export const curlProgram = () =>
  provideProgram({
    names: ["curl"],
    version: { args: ["--version"], accept: /^curl / },
    conda: "curl",
    advice: "Install curl.",
  });

export const grpcurlProgram = () =>
  provideProgram({
    names: ["grpcurl"],
    version: { args: ["-version"], accept: /grpcurl/ },
    conda: "grpcurl",
    advice: "Install grpcurl, or micromamba to fetch it.",
  });

export const traefikProgram = () =>
  provideProgram({
    names: ["traefik"],
    version: { args: ["version"], accept: /^Version:/ },
    conda: "traefik",
    advice: "Install Traefik, or micromamba to fetch it.",
  });

/** The setting that makes `hexad dev` run a Redis of its own. */
export async function ownRedis() {
  await needProgram(redisServerProgram());
  return { HEXAD_REDIS_URL: "" };
}

/** `age` is in the same folder. */
export const ageKeygenProgram = () =>
  provideProgram({
    names: ["age-keygen"],
    version: { args: ["--version"], accept: /^v?1\.|devel|unknown/ },
    debian: ["age"],
    conda: "age",
    advice: "Install age.",
  });

export const composeProgram = () =>
  provideProgram({
    names: ["docker-compose"],
    version: { args: ["version"], accept: /^Docker Compose version/ },
    conda: "docker-compose",
    advice: "Install Docker Compose, or micromamba to fetch it.",
  });

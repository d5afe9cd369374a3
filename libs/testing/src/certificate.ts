import { provideProgram } from "@hexad/programs";
import { Child } from "./child.ts";
import { needProgram } from "./needs.ts";
import type { TempDir } from "./temp-dir.ts";

/** The paths of two PEM files. */
export interface Certificate {
  cert: string;
  key: string;
}

/** A certificate for 127.0.0.1 that is its own CA, and suits a server or a client. */
export async function selfSigned(files: TempDir, name: string): Promise<Certificate> {
  const openssl = await needProgram(
    provideProgram({
      names: ["openssl"],
      version: { args: ["version"], accept: /SSL/ },
      debian: ["openssl"],
      conda: "openssl",
      advice: "Install OpenSSL.",
    }),
  );
  const [cert, key] = [files.join(`${name}.crt`), files.join(`${name}.key`)];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
  const names = ["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"];
  await new Child(openssl.path, [...request, ...names, "-out", cert, "-keyout", key], { env: openssl.env }).output();
  return { cert, key };
}

import { provideProgram } from "@hexad/programs";
import { Child } from "./child.ts";
import { needProgram } from "./needs.ts";
import type { TempDir } from "./temp-dir.ts";

/** The paths of two PEM files. */
export interface Certificate {
  cert: string;
  key: string;
}

const NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split(" ");

async function openssl(...args: string[]): Promise<void> {
  const { path, env } = await needProgram(
    provideProgram({
      names: ["openssl"],
      version: { args: ["version"], accept: /SSL/ },
      debian: ["openssl"],
      conda: "openssl",
      advice: "Install OpenSSL.",
    }),
  );
  await new Child(path, args, { env }).output();
}

/** A certificate for 127.0.0.1 and `name` that is its own CA, and suits a server or a client. */
export async function selfSigned(files: TempDir, name: string): Promise<Certificate> {
  const [cert, key] = [files.join(`${name}.crt`), files.join(`${name}.key`)];
  const names = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=IP:127.0.0.1,DNS:${name}`];
  await openssl("req", "-x509", ...NEW_KEY, "-days", "2", ...names, "-out", cert, "-keyout", key);
  return { cert, key };
}

/** A server's certificate for 127.0.0.1 and localhost, with the path of the new CA that signed it. */
export async function signedByPrivateCa(files: TempDir): Promise<Certificate & { ca: string }> {
  const ca = await selfSigned(files, "ca");
  const [request, cert, key] = [files.join("server.csr"), files.join("server.crt"), files.join("server.key")];
  await openssl("req", ...NEW_KEY, "-subj", "/CN=server", "-out", request, "-keyout", key);
  const names = files.write("server.ext", "subjectAltName=IP:127.0.0.1,DNS:localhost");
  const signer = ["-CA", ca.cert, "-CAkey", ca.key, "-set_serial", "1"];
  await openssl("x509", "-req", "-in", request, ...signer, "-days", "2", "-extfile", names, "-out", cert);
  return { cert, key, ca: ca.cert };
}

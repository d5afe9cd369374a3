import { readFile } from "node:fs/promises";
import type { commonSettings } from "./common-settings.ts";
import type { SettingsOf } from "./settings.ts";

type TlsFiles = Pick<SettingsOf<typeof commonSettings>, "urlCa" | "urlCert" | "urlKey">;

export function checkClientTls({ urlCert, urlKey }: TlsFiles): void {
  if ((urlCert === undefined) !== (urlKey === undefined)) throw new Error("set both HEXAD_URL_CERT and HEXAD_URL_KEY");
}

/** The certificates with which to call a service. */
export async function readClientTls(files: TlsFiles) {
  checkClientTls(files);
  const { urlCa, urlCert, urlKey } = files;
  const [ca, cert, key] = await Promise.all([urlCa, urlCert, urlKey].map(async (file) => file && readFile(file)));
  return { ca, cert, key };
}

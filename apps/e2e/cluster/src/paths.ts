import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheDirectory } from "@hexad/programs";

export const HERE = fileURLToPath(new URL(".", import.meta.url));

/** Holds what is kept between runs: buildah's storage, the images, the guest, and the images that the guest has pulled. */
export const CACHE = join(cacheDirectory(), "cluster");

import type { S3Location } from "./s3-location.ts";

export type { S3Location };

export function isUrl(target: string): boolean {
  return /^\w+:\/\//.test(target);
}

/** Opens s3://bucket/prefix. */
export async function openS3(url: string): Promise<S3Location> {
  const [, bucket, path = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/i.exec(url) ?? [];
  if (bucket === undefined) throw new Error("the only URL that is understood here is s3://bucket/prefix");
  const folders = path.split("/").filter(Boolean);
  // The SDK takes a while to load, and most installations never need it.
  const { S3Location } = await import("./s3-location.ts");
  return new S3Location(["s3:/", bucket, ...folders].join("/"), bucket, folders.map((name) => `${name}/`).join(""));
}

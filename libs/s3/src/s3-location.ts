import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  NoSuchKey,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
  S3ServiceException,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { messageOf, tlsProblem } from "@hexad/errors";

const CONNECT_TIMEOUT_MS = 10_000;
const IDLE_TIMEOUT_MS = 30_000;
const MAX_WRITE_TRIES = 4;
const RETRY_MS = 1000;

/** S3 takes 10,000 parts, so an upload can have 312 GiB. */
const PART_BYTES = 32 << 20;

/** A prefix in S3, or in a store that speaks its API. The address and the keys come from the usual AWS variables. */
export class S3Location {
  private readonly client: S3Client;

  constructor(
    readonly name: string,
    private readonly bucket: string,
    /** Empty, or with a slash at its end. */
    private readonly prefix: string,
  ) {
    // The SDK warns that its future versions will need a later Node. Ours is pinned, so an operator has nothing to do.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
    this.client = new S3Client({
      region: AWS_REGION || AWS_DEFAULT_REGION || "us-east-1",
      // A store of one's own seldom has a DNS name for each bucket.
      forcePathStyle: Boolean(AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL),
      // Not every store understands the SDK's checksums, and our files have their own.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      requestHandler: { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: IDLE_TIMEOUT_MS },
    });
  }

  async list(): Promise<string[]> {
    const names: string[] = [];
    const request = { Bucket: this.bucket, Prefix: this.prefix, Delimiter: "/" };
    try {
      for await (const { Contents = [] } of paginateListObjectsV2({ client: this.client }, request)) {
        names.push(...Contents.map(({ Key = "" }) => Key.slice(this.prefix.length)));
      }
    } catch (error) {
      throw this.failure("listed", error);
    }
    return names;
  }

  async read(file: string, start: number, abortSignal: AbortSignal): Promise<AsyncIterable<Buffer> | undefined> {
    const request = { ...this.objectOf(file), Range: start > 0 ? `bytes=${start}-` : undefined };
    try {
      const body = (await this.client.send(new GetObjectCommand(request), { abortSignal })).Body as IncomingMessage;
      return body.setTimeout(IDLE_TIMEOUT_MS, () => body.destroy(new Error("the download has stalled")));
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      throw this.failure("read", error);
    }
  }

  async write(file: string, content: { bytes: number; open(): Readable }, abortSignal: AbortSignal): Promise<void> {
    // The SDK does not repeat a request whose body is a stream.
    for (let tries = 1; ; tries++) {
      const request = { ...this.objectOf(file), Body: content.open(), ContentLength: content.bytes };
      try {
        await this.client.send(new PutObjectCommand(request), { abortSignal });
        return;
      } catch (error) {
        const isRefusal = error instanceof S3ServiceException && error.$fault === "client";
        if (isRefusal || tries === MAX_WRITE_TRIES) throw this.failure("written to", error);
      } finally {
        request.Body.destroy();
      }
      await sleep(RETRY_MS * tries, undefined, { signal: abortSignal });
    }
  }

  /** Writes content whose length is not known. The object appears only when it is whole. */
  async upload(file: string, content: Readable): Promise<void> {
    const params = { ...this.objectOf(file), Body: content };
    try {
      await new Upload({ client: this.client, params, partSize: PART_BYTES, queueSize: 2 }).done();
    } catch (error) {
      throw error === content.errored ? error : this.failure("written to", error);
    }
  }

  async remove(file: string): Promise<void> {
    try {
      await this.client.send(new DeleteObjectCommand(this.objectOf(file)));
    } catch (error) {
      throw this.failure(`cleared of ${file}`, error);
    }
  }

  private objectOf(file: string) {
    return { Bucket: this.bucket, Key: this.prefix + file };
  }

  private failure(action: string, cause: unknown): Error {
    return new Error(`${this.name} cannot be ${action}: ${tlsProblem(cause) ?? explain(cause)}`, { cause });
  }
}

function explain(error: unknown): string {
  const keys = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  if (error instanceof Error && error.name === "CredentialsProviderError")
    return `there are no credentials; set ${keys}`;
  if (!(error instanceof S3ServiceException)) return `${messageOf(error)}; check AWS_ENDPOINT_URL`;
  const advice = error.$metadata.httpStatusCode === 403 ? `; check ${keys}, and what they may do` : "";
  return `the store answers ${error.name} (${error.message})${advice}`;
}

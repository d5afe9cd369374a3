import { type ApiDescription, jsonReply, type RestReply, type Transcoder } from "@hexad/transcoder";

export const OPENAPI_PATH = "/openapi.json";

/** Describes the REST routes that this process serves. The document is made at the first request for it. */
export function openApiReplier(transcoders: Transcoder[]): () => RestReply {
  let json: string | undefined;
  function describe(): string {
    const description: ApiDescription = { paths: {}, components: { schemas: {} } };
    for (const transcoder of transcoders) transcoder.describe(description);
    // Each API has its version in its own paths.
    return JSON.stringify({ openapi: "3.1.0", info: { title: "Hexad", version: "1" }, ...description });
  }
  return () => jsonReply(200, (json ??= describe()));
}

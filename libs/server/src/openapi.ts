import { Audience } from "@hexad/contracts/hexad/api/v1/access_pb";
import { type ApiDescription, jsonReply, type RestReply } from "@hexad/transcoder";
import type { MountedService } from "./mount-service.ts";
import { FURTHER_RESPONSES } from "./openapi-additions.ts";
import { ADMIN_SCHEMES, KEY_SCHEMES, type SecuritySchemes } from "./openapi-credentials.ts";

export const OPENAPI_PATH = "/openapi.json";

const INFO = {
  title: "Hexad",
  // Each API has its version in its own paths.
  version: "1",
  description:
    "The REST routes of this server. Each is also an RPC, and shares its description with it: so a field may be named " +
    "as in the `.proto` file, and a failure by its gRPC code and reason. Over REST, a failure has the HTTP status and " +
    "the body of the API that the service speaks.",
};

/** Describes the REST routes that this process serves. The document is made at the first request for it. */
export function openApiReplier(services: MountedService[]): () => RestReply {
  let json: string | undefined;
  return () => jsonReply(200, (json ??= JSON.stringify(describe(services))));
}

function describe(services: MountedService[]) {
  const api: ApiDescription = { paths: {}, components: { schemas: {} } };
  const securitySchemes: SecuritySchemes = {};
  const tags = services.map(({ definition: { name }, endpoints, rest }) => {
    const used: SecuritySchemes = {};
    rest.transcoder.describe(api, (method) => {
      const audience = endpoints.find((endpoint) => endpoint.method === method)?.audience;
      const schemes = audience === Audience.PUBLIC ? {} : audience === Audience.KEY ? KEY_SCHEMES[name] : ADMIN_SCHEMES;
      Object.assign(used, schemes);
      return { tags: [name], security: Object.keys(schemes ?? {}).map((scheme) => ({ [scheme]: [] })) };
    });
    Object.assign(securitySchemes, used);
    const [usual] = Object.values(used);
    return { name, description: usual ? `Credential: ${usual.description}` : "It needs no credential." };
  });
  for (const { operationId, responses } of Object.values(api.paths).flatMap((path) => Object.values(path))) {
    Object.assign(responses, FURTHER_RESPONSES[operationId]);
  }
  return { openapi: "3.1.0", info: INFO, tags, paths: api.paths, components: { ...api.components, securitySchemes } };
}

const header = (name: string, description: string) => ({ type: "apiKey", in: "header", name, description });
const bearer = (description: string) => ({ type: "http", scheme: "bearer", description });

export type SecuritySchemes = Record<string, { type: string; description: string; [detail: string]: string }>;

/** The ways in which each service takes a key, as OpenAPI says it. Any one of them will do. */
export const KEY_SCHEMES: Partial<Record<string, SecuritySchemes>> = {
  breach: {
    hibpApiKey: header("hibp-api-key", "A key's secret in `hibp-api-key`."),
    breachApiKey: header("breach-api-key", "A key's secret in `breach-api-key`."),
  },
  kv: {
    consulToken: header("x-consul-token", "An ACL token in `x-consul-token`."),
    storeToken: header("x-store-token", "An ACL token in `x-store-token`."),
    kvBearer: bearer("An ACL token as `authorization: Bearer`."),
  },
  tpu: { tpuBearer: bearer("A key's secret, or a JWT signed with its key file, as `authorization: Bearer`.") },
  flows: {
    flowsBasic: {
      type: "http",
      scheme: "basic",
      description: "An account's or an API key's sid and secret as `authorization: Basic`.",
    },
  },
  pagespeed: {
    googleApiKey: header("x-goog-api-key", "A key's secret in `x-goog-api-key`."),
    pagespeedBearer: bearer("A key's secret as `authorization: Bearer`."),
  },
};

export const ADMIN_SCHEMES: SecuritySchemes = { adminToken: bearer("The admin token as `authorization: Bearer`.") };

import { canonicalHost, EgressError, type EgressPolicy, portOf, sendRequest } from "@hexad/egress";
import { derivedFrom } from "@hexad/service";
import type { HttpRequest, OutgoingMessage } from "../domain/engine/execution.ts";
import { FORM } from "../domain/engine/widgets/http.ts";
import { MAX_RESPONSE_BYTES, type Network, REQUEST_TIMEOUT_MS } from "../domain/executions/network.ts";
import { isMessagingService, parseSid } from "../domain/sids.ts";

/** Widgets reach only what the policy allows. The gateway is the operator's own choice, so it needs no entry there. */
export function guardedNetwork(policy: EgressPolicy, settings: { gatewayUrl: string | undefined }): Network {
  const request = (outgoing: HttpRequest) => send(policy, outgoing);
  if (settings.gatewayUrl === undefined) return { request };
  const currentGateway = derivedFrom(
    () => settings.gatewayUrl ?? "",
    (url) => gatewayAt(url, policy),
  );
  return {
    request,
    async deliver(account, message) {
      const gateway = currentGateway();
      const { response, failure } = await send(gateway.policy, {
        method: "POST",
        url: `${gateway.url}/2010-04-01/Accounts/${gateway.account ?? account}/Messages.json`,
        // A replica that dies before it has the answer leaves the message to be delivered again.
        headers: { "content-type": FORM, "idempotency-key": message.sid },
        body: formOf(message),
      });
      if (response === undefined) return { failure };
      return response.status < 300 ? {} : { failure: `The gateway answered with status ${response.status}` };
    },
  };
}

function gatewayAt(url: string, policy: EgressPolicy) {
  const parsed = new URL(url);
  const allow = [{ host: canonicalHost(parsed.hostname), port: portOf(parsed) }];
  return { url, account: parseSid("AC", parsed.username), policy: { ...policy, allow } };
}

async function send(policy: EgressPolicy, request: HttpRequest): ReturnType<Network["request"]> {
  try {
    const { status, headers, body } = await sendRequest(policy, {
      ...request,
      headers: { "user-agent": "hexad-flows", ...request.headers },
      timeoutMs: REQUEST_TIMEOUT_MS,
      maxResponseBytes: MAX_RESPONSE_BYTES,
    });
    return { response: { status, contentType: headers["content-type"] ?? "", body: new TextDecoder().decode(body) } };
  } catch (error) {
    if (error instanceof EgressError) return { failure: `The request failed: ${error.message}` };
    throw error;
  }
}

function formOf({ to, from, body, mediaUrl, contentSid, contentVariables }: OutgoingMessage): string {
  const form = new URLSearchParams({ To: to, [isMessagingService(from) ? "MessagingServiceSid" : "From"]: from });
  if (body !== "") form.set("Body", body);
  if (mediaUrl) form.set("MediaUrl", mediaUrl);
  if (contentSid) form.set("ContentSid", contentSid);
  if (contentVariables) form.set("ContentVariables", JSON.stringify(contentVariables));
  return form.toString();
}

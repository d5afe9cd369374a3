import type { DescService } from "@bufbuild/protobuf";
import { type Client, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport, createGrpcTransport, createGrpcWebTransport } from "@connectrpc/connect-node";

export const rpcProtocols = ["connect", "grpc", "grpc-web"] as const;
export type RpcProtocol = (typeof rpcProtocols)[number];

interface Options {
  protocol?: RpcProtocol;
  headers?: Record<string, string>;
  ca?: string;
}

/** gRPC goes over HTTP/2 and the other two over HTTP/1.1, so the three cover both. */
export function rpcClient<Service extends DescService>(
  service: Service,
  baseUrl: string,
  { protocol = "grpc", headers = {}, ca }: Options = {},
): Client<Service> {
  const addHeaders: Interceptor = (next) => (call) => {
    for (const [name, value] of Object.entries(headers)) call.header.set(name, value);
    return next(call);
  };
  const options = { baseUrl, interceptors: [addHeaders], nodeOptions: { ca } };
  const transports = {
    connect: () => createConnectTransport({ ...options, httpVersion: "1.1" }),
    grpc: () => createGrpcTransport(options),
    "grpc-web": () => createGrpcWebTransport({ ...options, httpVersion: "1.1" }),
  };
  return createClient(service, transports[protocol]());
}

export { Child, type Finished } from "./child.ts";
export { consulEnv, consulProgram, LocalConsul } from "./consul.ts";
export { Hexad, hexadEnv, spawnHexad, startDev, startServe } from "./hexad.ts";
export { type Answer, rawExchange, request, type RequestOptions } from "./http.ts";
export { needProgram, repositoryRoot, sharedData } from "./needs.ts";
export { connectTestRedis, LocalRedis, testRedisEnv } from "./redis.ts";
export { rpcClient, type RpcProtocol, rpcProtocols } from "./rpc-client.ts";
export { TempDir } from "./temp-dir.ts";
export { eventually } from "./wait.ts";

import { hostname } from "node:os";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { bearerToken } from "@hexad/auth";
import { MonitorService } from "@hexad/contracts/hexad/api/v1/monitor_pb";
import { implement, type Implementation } from "./implementation.ts";
import type { Host, MountedService } from "./mount-service.ts";

export function monitorService(mounted: MountedService[], { telemetry, redisWatch }: Host): Implementation {
  return implement(MonitorService, {
    getActivity(_, { headers }) {
      const token = bearerToken(headers.authorization) ?? "";
      const services = mounted
        .filter(({ isAdminToken }) => isAdminToken(token))
        .map(({ definition: { name } }) => ({
          name,
          ...redisWatch.stateOf(name),
          ...telemetry.recentCalls(name).lastMinute(performance.now()),
        }));
      return { replica: hostname(), startTime: timestampFromMs(Math.round(performance.timeOrigin)), services };
    },
  });
}

import { createRegistry, type DescMethod, type Message } from "@bufbuild/protobuf";
import { EmptySchema } from "@bufbuild/protobuf/wkt";
import { Locations } from "@hexad/contracts/google/cloud/location/locations_pb";
import * as v1alpha1 from "@hexad/contracts/google/cloud/tpu/v1alpha1/tpu_pb";
import * as v2 from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import * as v2alpha1 from "@hexad/contracts/google/cloud/tpu/v2alpha1/tpu_pb";
import { Operations } from "@hexad/contracts/google/longrunning/operations_pb";
import { RestService } from "@hexad/contracts/hexad/tpu/v1/rest_pb";
import { type Dialect, JsonEncoder, jsonReply, type MethodDialect, type RestRequest } from "@hexad/transcoder";
import { pageBody } from "./listed-page.ts";

const services = [v2.Tpu, v2alpha1.Tpu, v1alpha1.Tpu];
const registry = createRegistry(...services.map(({ file }) => file), EmptySchema);
const withNames = new JsonEncoder({}, registry);
const withNumbers = new JsonEncoder({ enumsAsNumbers: true }, registry);

/** Google's generated clients ask for this, so that an enum value newer than they are does not break them. */
function wantsNumbers({ parameters }: RestRequest): boolean {
  return parameters.some(([name, value]) => /^\$?alt$/.test(name) && value?.includes("enum-encoding=int"));
}

function withEnumEncoding(method: DescMethod): MethodDialect {
  const encoders = { names: withNames.message(method.output), numbers: withNumbers.message(method.output) };
  return {
    method,
    render: {
      contentType: "application/json",
      reply(output: Message, context) {
        const style = wantsNumbers(context.request) ? "numbers" : "names";
        const body = pageBody(output, style, () => encoders[style](output));
        if (body) return { ...jsonReply(200, ""), body };
        return style === "numbers" ? jsonReply(200, encoders.numbers(output)) : context.stock();
      },
    },
  };
}

export const tpuDialect: Dialect = {
  unrouted: [Operations, Locations],
  parameters: { ignoreUnknown: true },
  bodies: { ignoreUnknown: true, lenient: true },
  methodOverride: true,
  registry,
  methods: [...services, RestService].flatMap(({ methods }): DescMethod[] => methods).map(withEnumEncoding),
};

import { BreachService } from "@hexad/contracts/hexad/breach/v1/breach_pb";
import { useQuery } from "@tanstack/react-query";
import { clientOf } from "../../api.ts";

export const breachClient = clientOf("breach", BreachService);

export function useCatalogue() {
  return useQuery({ queryKey: ["catalogue"], queryFn: async () => (await breachClient.listBreaches({})).breaches });
}

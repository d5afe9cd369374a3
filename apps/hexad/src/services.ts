import { breach } from "@hexad/breach";
import type { HexadService } from "@hexad/cli";
import { flows } from "@hexad/flows";
import { passwords } from "@hexad/passwords";

export const services: HexadService[] = [passwords, breach, flows];

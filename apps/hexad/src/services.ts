import { breach } from "@hexad/breach";
import type { HexadService } from "@hexad/cli";
import { flows } from "@hexad/flows";
import { kv } from "@hexad/kv";
import { pagespeed } from "@hexad/pagespeed";
import { passwords } from "@hexad/passwords";
import { tpu } from "@hexad/tpu";

export const services: HexadService[] = [passwords, breach, kv, tpu, flows, pagespeed];

/** Data commands and scripts, without those that reach past a key's name: SCAN and CLIENT TRACKING show every key. */
const SERVICE_COMMANDS =
  "+@read +@write +@scripting +@transaction +@connection -@dangerous -scan -randomkey -dbsize -script -function " +
  "-client|tracking +info +time +wait +cluster|slots +cluster|info";

/** The ACL rule, after its password, of a Redis user that can run one service. `prefix` is as in "hexad:kv:". */
export function serviceAclRule(prefix: string): string {
  return `~${prefix}* resetchannels -@all ${SERVICE_COMMANDS}`;
}

/** The same for `hexad backup` and `hexad restore`. */
export function backupAclRule(prefix: string): string {
  return `${serviceAclRule(prefix)} +scan +keys +restore +client|list +cluster|nodes`;
}

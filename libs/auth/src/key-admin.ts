import { create, isFieldSet, type MessageInitShape } from "@bufbuild/protobuf";
import { durationMs, timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import {
  type CreateKeyRequest,
  type KeyChange,
  KeyChangeSchema,
  type KeySchema,
  type RevokeKeyRequest,
  type RotateKeyRequest,
  type UpdateKeyRequest,
} from "@hexad/contracts/hexad/keys/v1/keys_pb";
import { invalidArgument } from "@hexad/errors";
import type { ApiKey, KeyStore, KeyTerms } from "./key-store.ts";
import { randomHex } from "./secrets.ts";

const DAY_MS = 86_400_000;
const MAX_LABEL_LENGTH = 200;
const MAX_RPM = 60_000_000;

/** The last second that every client can parse. */
export const LATEST_END = Date.UTC(9999, 11, 31, 23, 59, 59);

const GRANT_FIELDS = ["tier", "addDomains", "removeDomains", "account", "addProjects", "removeProjects"] as const;

type GrantField = (typeof GRANT_FIELDS)[number];
type KeyView = MessageInitShape<typeof KeySchema>;

/** The part of key administration that differs by service. */
export interface Grantor<Grants> {
  /** The fields of a change that are this service's. Those of other services are refused. */
  grantFields: readonly GrantField[];
  /** The id for a new key, or an error if the one that the operator wants will not do. The default is random. */
  idFor?(grants: Grants, wanted: string | undefined): string;
  /** An id as it is stored, where it has several spellings. */
  storedId?(text: string): string;
  /** The grants after a change, or an error if it is bad. `renewed`: the key is new, or its end has moved. */
  grant(change: KeyChange, before: Grants | undefined, renewed: boolean): Promise<Grants>;
  /** The grants as the operator sees them, with the requests per minute in force. */
  describe(key: ApiKey<Grants>): Pick<KeyView, "rpm" | "tier" | "domains" | "account" | "projects">;
  /** Drops whatever else the service keeps about a key that is being revoked. */
  forget?(id: string): Promise<void>;
}

/** The handlers of a service's KeyService. */
export function keyAdminHandlers<Grants>(store: KeyStore<Grants>, grantor: Grantor<Grants>) {
  const storedId = (text: string) => grantor.storedId?.(text) ?? text;

  async function apply(change = create(KeyChangeSchema), before?: ApiKey<Grants>): Promise<KeyTerms<Grants>> {
    for (const name of GRANT_FIELDS.filter((field) => !grantor.grantFields.includes(field))) {
      const field = KeyChangeSchema.field[name];
      if (isFieldSet(change, field)) throw invalidArgument(field.name, "does not apply to this service's keys");
    }
    const label = change.label ?? before?.label ?? "";
    if (label.length > MAX_LABEL_LENGTH || /\p{Cc}/u.test(label)) {
      throw invalidArgument("label", `must be one line of at most ${MAX_LABEL_LENGTH} characters`);
    }
    const rpm = (change.rpm ?? before?.rpm) || undefined;
    if (rpm !== undefined && rpm > MAX_RPM) throw invalidArgument("rpm", `must be at most ${MAX_RPM}`);
    const until = endAfter(change, before?.until);
    const renewed = before === undefined || until !== before.until;
    return { label, rpm, until, grants: await grantor.grant(change, before?.grants, renewed) };
  }

  function view(key: ApiKey<Grants>): KeyView {
    const graceEnds = key.oldSecret?.until ?? 0;
    return {
      id: key.id,
      label: key.label,
      until: key.until === undefined ? undefined : timestampFromMs(key.until),
      createTime: timestampFromMs(key.createdAt),
      oldSecretUntil: graceEnds > Date.now() ? timestampFromMs(graceEnds) : undefined,
      ...grantor.describe(key),
    };
  }

  return {
    createKey: async ({ id, change }: CreateKeyRequest) => {
      const terms = await apply(change);
      const chosen = grantor.idFor?.(terms.grants, id || undefined);
      if (chosen === undefined && id !== "") throw invalidArgument("id", "cannot be chosen for this service's keys");
      const { key, secret } = await store.create(chosen ?? `key_${randomHex(16)}`, terms);
      return { key: view(key), secret };
    },
    listKeys: async () => ({ keys: (await store.list()).map(view) }),
    updateKey: async ({ id, change }: UpdateKeyRequest) => ({
      key: view(await store.update(storedId(id), (before) => apply(change, before))),
    }),
    rotateKey: async ({ id, grace }: RotateKeyRequest) => {
      const graceMs = grace ? durationMs(grace) : DAY_MS;
      if (graceMs < 0 || graceMs > 365 * DAY_MS) throw invalidArgument("grace", "must be from 0 to 365 days");
      const { key, secret } = await store.rotate(storedId(id), graceMs);
      return { key: view(key), secret };
    },
    revokeKey: async ({ id }: RevokeKeyRequest) => {
      // The key goes last, so that a revocation that fails halfway can be repeated.
      await grantor.forget?.(storedId(id));
      await store.revoke(storedId(id));
      return {};
    },
  };
}

function endAfter({ end }: KeyChange, before: number | undefined): number | undefined {
  if (end.case !== "until") return end.value ? undefined : before;
  const until = timestampMs(end.value);
  if (until < 0 || until > LATEST_END) throw invalidArgument("until", "must be in the years 1970 to 9999");
  return until;
}

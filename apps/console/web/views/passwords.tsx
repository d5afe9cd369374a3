import { HashType, PasswordsService } from "@hexad/contracts/hexad/passwords/v1/passwords_pb";
import { sha1 } from "@noble/hashes/legacy.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { useMutation, useQuery } from "@tanstack/react-query";
import { clientOf } from "../api.ts";
import { bytes, count, counted, moment } from "../format.ts";
import { Card } from "../ui/card.tsx";
import { Field, Form } from "../ui/form.tsx";
import { Badge, Failure, Loaded, Loading, Notice } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

const PREFIXES = 16 ** 5;
const passwords = clientOf("passwords", PasswordsService);

/** Not the browser's own SHA-1, which a page on plain HTTP inside a cluster does not get. */
function hashOf(password: string): string {
  return bytesToHex(sha1(utf8ToBytes(password))).toUpperCase();
}

async function lookUp(hash: string) {
  const [prefix, suffix] = [hash.slice(0, 5), hash.slice(5)];
  const { range } = await passwords.getRange({ prefix, addPadding: true });
  return { prefix, seen: range?.entries.find((entry) => entry.suffix === suffix)?.count ?? 0n };
}

/** Why a password that is not found may be breached all the same. */
function doubtAbout(corpus: { prefixes: number; demo: boolean } | undefined): string | undefined {
  if (corpus === undefined) return "Whether the corpus is whole is not known";
  if (corpus.demo) return "The corpus is only the demo’s";
  return corpus.prefixes < PREFIXES ? "The corpus is partial" : undefined;
}

export function Passwords() {
  const status = useQuery({ queryKey: ["corpus"], queryFn: () => passwords.getStatus({}) });
  const check = useMutation({ mutationFn: lookUp, gcTime: 0 });
  const corpus = status.isError ? undefined : status.data?.corpora.find(({ hashType }) => hashType === HashType.SHA1);
  const doubt = doubtAbout(corpus);
  const result = check.data;

  return (
    <>
      <Card title="Check a password">
        <Form busy={check.isPending} onSubmit={(value) => check.mutate(hashOf(value("password")))}>
          <Field label="Password" name="password" type="password" required onChange={() => check.reset()} />
          <button className="primary">Check</button>
        </Form>
        {check.isPending && <Loading />}
        <Failure error={check.error} />
        {result && result.seen > 0n && (
          <Notice tone="bad">
            <p>
              <strong>Seen {counted(result.seen, "time")}.</strong> Do not use this password.
            </p>
          </Notice>
        )}
        {result?.seen === 0n && (
          <Notice tone={doubt ? "warn" : "good"}>
            <p>
              <strong>Not in this corpus.</strong> {doubt && `${doubt}, so that says little.`}
            </p>
          </Notice>
        )}
        <small>
          The password is hashed in this browser. Only the first five digits of the hash leave it
          {result ? (
            <>
              : <mark>{result.prefix}</mark>
            </>
          ) : (
            "."
          )}
        </small>
      </Card>

      <Card title="Corpus" aside={status.data?.generation ? <Badge>Generation {status.data.generation}</Badge> : null}>
        <Loaded query={status}>
          {({ corpora, bannedPasswords }) => (
            <>
              <Table
                label="Corpora"
                rows={corpora}
                keyOf={({ hashType }) => String(hashType)}
                empty={
                  <>
                    No hashes yet. Load some with <code>hexad passwords import</code>.
                  </>
                }
                columns={[
                  {
                    title: "Hash",
                    cell: ({ hashType, demo }) => (
                      <>
                        {hashType === HashType.NTLM ? "NTLM" : "SHA-1"} {demo && <Badge tone="warn">Demo data</Badge>}
                      </>
                    ),
                  },
                  { title: "Imported", cell: ({ importTime }) => moment(importTime) },
                  { title: "Hashes", kind: "number", cell: ({ hashes }) => count(hashes) },
                  { title: "Prefixes", kind: "number", cell: (row) => `${count(row.prefixes)} of ${count(PREFIXES)}` },
                  { title: "On disk", kind: "number", cell: (row) => bytes(row.bytes) },
                ]}
              />
              {bannedPasswords > 0n && <small>{counted(bannedPasswords, "banned password")} on top.</small>}
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

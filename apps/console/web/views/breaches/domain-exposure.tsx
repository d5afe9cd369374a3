import type { BreachedAlias } from "@hexad/contracts/hexad/breach/v1/breach_pb";
import type { Breach } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { useQuery } from "@tanstack/react-query";
import { count, counted } from "../../format.ts";
import { goTo, linkTo, useRoute } from "../../route.ts";
import { Bar, Card } from "../../ui/card.tsx";
import { Choice } from "../../ui/form.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Table } from "../../ui/table.tsx";
import { useKeys } from "../keys/key-services.ts";
import { ATTRIBUTION } from "./attribution.tsx";
import { breachClient, useCatalogue } from "./client.ts";
import { csvOf } from "./csv.ts";

export function DomainExposure() {
  const { parameters } = useRoute();
  return (
    <Loaded query={useKeys("breach")}>
      {(keys) => {
        const domains = [...new Set(keys.flatMap((key) => key.domains))].sort();
        const domain = domains.find((name) => name === parameters.domain) ?? domains[0];
        return domain === undefined ? (
          <Empty>
            A domain can be searched once <a href={linkTo("keys", { service: "breach" })}>a key</a> has been granted it.
          </Empty>
        ) : (
          <>
            <Choice
              label="Domain"
              options={domains}
              value={domain}
              onChoose={(chosen) => goTo("breach", { tab: "domain", domain: chosen })}
            />
            <Exposure domain={domain} />
          </>
        );
      }}
    </Loaded>
  );
}

function Exposure({ domain }: { domain: string }) {
  const catalogue = useCatalogue();
  const exposure = useQuery({
    queryKey: ["exposure", domain],
    refetchOnWindowFocus: false,
    queryFn: async ({ signal }) => (await breachClient.searchDomain({ domain }, { signal })).aliases,
  });
  return (
    <Loaded query={catalogue}>
      {(breaches) => (
        <Loaded query={exposure}>
          {(aliases) => (
            <Report domain={domain} aliases={aliases} breaches={new Map(breaches.map((one) => [one.name, one]))} />
          )}
        </Loaded>
      )}
    </Loaded>
  );
}

interface Findings {
  domain: string;
  aliases: BreachedAlias[];
  breaches: Map<string, Breach>;
}

function Report(findings: Findings) {
  const { domain, aliases, breaches } = findings;
  if (aliases.length === 0) return <Empty>No imported breach holds an address at {domain}.</Empty>;
  const titleOf = (name: string) => breaches.get(name)?.title ?? name;
  const sizes = new Map<string, number>();
  for (const name of aliases.flatMap(({ breachNames }) => breachNames)) sizes.set(name, (sizes.get(name) ?? 0) + 1);
  return (
    <>
      <Card
        title={`${counted(aliases.length, "address", "addresses")} in ${counted(sizes.size, "breach", "breaches")}`}
        aside={<button onClick={() => download(findings)}>Download CSV</button>}
      >
        <Table
          label="Addresses in each breach"
          rows={[...sizes].sort((a, b) => b[1] - a[1])}
          keyOf={([name]) => name}
          empty=""
          columns={[
            { title: "Breach", kind: "text", cell: ([name]) => titleOf(name) },
            { title: "Addresses", kind: "number", cell: ([, size]) => count(size) },
            {
              title: "Share of breached addresses",
              kind: "chart",
              cell: ([, size]) => <Bar to={size / aliases.length} />,
            },
          ]}
        />
      </Card>
      <Card title="Addresses">
        <Table
          label="Addresses"
          rows={aliases}
          keyOf={({ alias }) => alias}
          empty=""
          columns={[
            { title: "Address", kind: "text", cell: ({ alias }) => `${alias}@${domain}` },
            { title: "Breaches", kind: "text", cell: ({ breachNames }) => breachNames.map(titleOf).join(", ") },
          ]}
        />
      </Card>
    </>
  );
}

function download({ domain, aliases, breaches }: Findings): void {
  const rows = aliases.flatMap(({ alias, breachNames }) =>
    breachNames.map((name) => {
      const { title = name, breachDate = "", dataClasses = [], attribution } = breaches.get(name) ?? {};
      const credit = attribution ? `${attribution}. ${ATTRIBUTION}` : ATTRIBUTION;
      return [`${alias}@${domain}`, title, breachDate, dataClasses.join(", "), credit];
    }),
  );
  const csv = csvOf([["Address", "Breach", "Date", "Exposed", "Attribution"], ...rows]);
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${domain}-exposure.csv` }).click();
  URL.revokeObjectURL(href);
}

import { PasteSource } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { useMutation } from "@tanstack/react-query";
import { count, moment, words } from "../../format.ts";
import { Card } from "../../ui/card.tsx";
import { Field, Form } from "../../ui/form.tsx";
import { Failure, Loading } from "../../ui/states.tsx";
import { Table } from "../../ui/table.tsx";
import { BreachTable } from "./breach-table.tsx";
import { breachClient } from "./client.ts";

export function AccountSearch() {
  // Apart, since a server may have breaches and no pastes.
  const breaches = useMutation({
    mutationFn: (account: string) => breachClient.searchAccount({ account, truncateResponse: false }),
  });
  const pastes = useMutation({ mutationFn: (account: string) => breachClient.searchPastes({ account }) });

  function search(account: string) {
    pastes.reset();
    breaches.mutate(account, { onSuccess: () => pastes.mutate(account) });
  }

  return (
    <>
      <Card title="Search for an account">
        <Form onSubmit={(value) => search(value("account"))}>
          <Field label="E-mail address, user name or phone number" name="account" required />
          <button className="primary">Search</button>
        </Form>
        <small>As for every client, sensitive and retired breaches are left out.</small>
        <Failure error={breaches.error ?? pastes.error} />
      </Card>
      {breaches.data && (
        <Card title={`Breaches of ${breaches.variables}`}>
          <BreachTable breaches={breaches.data.breaches} empty="No imported breach holds this account." />
        </Card>
      )}
      {(breaches.isPending || pastes.isPending) && <Loading />}
      {pastes.data && (
        <Card title="Pastes">
          <Table
            label="Pastes"
            rows={pastes.data.pastes}
            keyOf={({ source, id }) => `${source} ${id}`}
            empty="No imported paste holds this account."
            columns={[
              {
                title: "Paste",
                kind: "text",
                cell: ({ title = "Untitled", id }) => (
                  <>
                    {title} <small>{id}</small>
                  </>
                ),
              },
              { title: "Source", cell: ({ source }) => words(PasteSource[source]).replace("url", "URL") },
              { title: "Posted", cell: ({ date }) => moment(date) },
              { title: "Addresses", kind: "number", cell: ({ emailCount }) => count(emailCount) },
            ]}
          />
        </Card>
      )}
    </>
  );
}

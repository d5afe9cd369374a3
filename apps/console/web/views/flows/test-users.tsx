import { useMutation, useQuery } from "@tanstack/react-query";
import { Card } from "../../ui/card.tsx";
import { Field, Form } from "../../ui/form.tsx";
import { Failure, Loaded } from "../../ui/states.tsx";
import { Table } from "../../ui/table.tsx";
import { actingFor, type FlowRef, flowsClient } from "./client.tsx";

export function TestUsers({ account, sid }: FlowRef) {
  const read = async () => (await flowsClient.getTestUsers({ sid }, actingFor(account))).testUsers?.testUsers ?? [];
  const list = useQuery({ queryKey: ["test users", account, sid], queryFn: read });
  const change = useMutation({
    scope: { id: sid },
    // The API only replaces whole lists. Editing the list as it is now, and not as it was shown, keeps others' edits.
    mutationFn: async (edit: (now: string[]) => string[]) =>
      flowsClient.replaceTestUsers({ sid, testUsers: edit(await read()) }, actingFor(account)),
    onSuccess: () => list.refetch(),
  });

  return (
    <Card title="Test users">
      <Loaded query={list}>
        {(users) => (
          <Table
            label="Test users"
            rows={users}
            keyOf={(user) => user}
            empty="Nobody tests this flow, so everyone gets its published revision."
            columns={[
              { title: "Gets the latest revision, even a draft", kind: "text", cell: (user) => user },
              {
                title: "Actions",
                kind: "actions",
                cell: (user) => (
                  <button
                    aria-label={`Remove ${user}`}
                    onClick={() => change.mutate((now) => now.filter((other) => other !== user))}
                  >
                    Remove
                  </button>
                ),
              },
            ]}
          />
        )}
      </Loaded>
      <Form
        onSubmit={(value, form) =>
          change.mutate((now) => [...now, value("user").trim()], { onSuccess: () => form.reset() })
        }
      >
        <Field label="Phone number or chat identity" name="user" required />
        <button>Add</button>
      </Form>
      <Failure error={change.error} />
    </Card>
  );
}

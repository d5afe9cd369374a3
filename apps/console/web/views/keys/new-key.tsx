import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { useMutation } from "@tanstack/react-query";
import { Buttons, Dialog } from "../../ui/dialog.tsx";
import { Choice, Field, Form, type Values } from "../../ui/form.tsx";
import { Failure, Notice } from "../../ui/states.tsx";
import { keyClients, type KeyedService, useKeys } from "./key-services.ts";

function changeOf(value: Values) {
  const list = (name: string) => value(name).match(/[^\s,]+/g) ?? [];
  const number = (name: string) => (value(name) ? Number(value(name)) : undefined);
  const until = value("until") && timestampFromDate(new Date(`${value("until")}T23:59:59`));
  return {
    label: value("label"),
    rpm: number("rpm"),
    end: until ? ({ case: "until", value: until } as const) : undefined,
    tier: number("tier"),
    addDomains: list("domains"),
    addProjects: list("projects"),
    account: value("account") || undefined,
  };
}

export function NewKey({ service, onClose }: { service: KeyedService; onClose: () => void }) {
  const keys = useKeys(service);
  const create = useMutation({
    mutationFn: (value: Values) => keyClients[service].createKey({ change: changeOf(value) }),
    onSuccess: () => void keys.refetch(),
    gcTime: 0,
  });
  const accounts = (keys.data ?? [])
    .filter(({ account }) => !account)
    .map(({ id, label }): [string, string] => [id, `An API key of ${label || id}`]);

  return (
    <Dialog title={`New key for ${service}`} onClose={onClose}>
      {(close) =>
        create.data ? (
          <>
            <Notice tone="warn">Copy the secret now. It cannot be shown again.</Notice>
            <Field label="Id" className="mono" readOnly value={create.data.key?.id} />
            <Field
              label="Secret"
              className="mono"
              readOnly
              autoFocus
              value={create.data.secret}
              onFocus={(event) => event.target.select()}
            />
            <Buttons close={close} />
          </>
        ) : (
          <Form className="stack" busy={create.isPending} onSubmit={(value) => create.mutate(value)}>
            <Field label="Label" name="label" maxLength={200} hint="Who holds it." />
            {service === "breach" && (
              <>
                <Choice label="Tier" name="tier" options={["1", "2", "3", "4"]} />
                <Field label="Domains" name="domains" hint="Those that it may search, with commas between." />
              </>
            )}
            {service === "tpu" && <Field label="Projects" name="projects" required hint="With commas between." />}
            {service === "flows" && (
              <Choice label="Kind" name="account" options={[["", "A new account"], ...accounts]} />
            )}
            <div className="fields">
              <Field
                label="Requests per minute"
                name="rpm"
                type="number"
                min={1}
                max={60_000_000}
                placeholder="Default"
              />
              <Field label="Last day (optional)" name="until" type="date" max="9998-12-31" />
            </div>
            <Failure error={create.error} />
            <Buttons close={close}>
              <button className="primary">Create</button>
            </Buttons>
          </Form>
        )
      }
    </Dialog>
  );
}

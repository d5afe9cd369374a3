import { useState } from "react";
import { counted } from "../../format.ts";
import { Card } from "../../ui/card.tsx";
import { Field } from "../../ui/form.tsx";
import { Loaded } from "../../ui/states.tsx";
import { BreachTable } from "./breach-table.tsx";
import { useCatalogue } from "./client.ts";

export function Catalogue() {
  const catalogue = useCatalogue();
  const [filter, setFilter] = useState("");
  const wanted = filter.trim().toLowerCase();
  return (
    <Card title={catalogue.data ? counted(catalogue.data.length, "breach", "breaches") : "Catalogue"}>
      <Field
        label="Filter by title, domain or kind of data"
        type="search"
        onChange={(event) => setFilter(event.target.value)}
      />
      <Loaded query={catalogue}>
        {(breaches) => (
          <BreachTable
            breaches={breaches.filter(({ title, domain, dataClasses }) =>
              [title, domain, ...dataClasses].some((text) => text.toLowerCase().includes(wanted)),
            )}
            empty={
              breaches.length > 0 ? (
                "No breach matches."
              ) : (
                <>
                  No breaches yet. Load some with <code>hexad breach import catalog</code>.
                </>
              )
            }
          />
        )}
      </Loaded>
    </Card>
  );
}

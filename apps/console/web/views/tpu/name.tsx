import { partsOf } from "./client.ts";

export function Name({ name }: { name: string }) {
  const { id, project, location } = partsOf(name);
  return (
    <>
      {id}{" "}
      <small>
        {project} · {location}
      </small>
    </>
  );
}

import { messageOf } from "@hexad/errors";
import type { ReactNode } from "react";

export type Tone = "good" | "warn" | "bad" | "plain";

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch(): unknown;
}

/** A query's loading and error states. What has been shown stays when a refresh fails, and so does any edit of it. */
export function Loaded<Data>({ query, children }: { query: Query<Data>; children: (data: Data) => ReactNode }) {
  const { data, error } = query;
  return (
    <>
      <Failure error={error} retry={() => void query.refetch()} />
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

export function Loading({ children = "Loading…" }: { children?: string }) {
  return (
    <p className="state" role="status">
      <span className="spinner" /> {children}
    </p>
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <p className="state">{children}</p>;
}

export function Failure({ error, retry }: { error: Error | null | undefined; retry?: () => void }) {
  if (!error) return null;
  return (
    <div className="notice bad" role="alert">
      <p className="sentence">{messageOf(error)}</p>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role="status">
      {children}
    </div>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

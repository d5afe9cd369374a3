import { QueryClient } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";

const STORED_TOKEN = "hexad-token";

/** `networkMode`: a browser on a closed network may call itself offline. */
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

interface Session {
  token?: string;
  /** The server turned the last token down. */
  refused?: boolean;
}

let session: Session = { token: sessionStorage.getItem(STORED_TOKEN) ?? undefined };
const listeners = new Set<() => void>();

function change(next: Session): void {
  session = next;
  if (next.token === undefined) sessionStorage.removeItem(STORED_TOKEN);
  else sessionStorage.setItem(STORED_TOKEN, next.token);
  queries.clear();
  for (const listener of listeners) listener();
}

export function signIn(token: string): void {
  // Anything else cannot go in a header, and is nobody's token.
  change(/^[!-~]+$/.test(token) ? { token } : { refused: true });
}

export function signOut(): void {
  change({});
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useSession(): Session {
  return useSyncExternalStore(subscribe, () => session);
}

export const signedFetch: typeof fetch = async (input, init) => {
  const { token = "" } = session;
  const headers = new Headers(init?.headers);
  headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(input, { ...init, headers }).catch((error: unknown) => {
    throw error instanceof TypeError ? new Error("the console's server does not answer") : error;
  });
  if (response.headers.has("hexad-sign-in") && token === session.token) change({ refused: true });
  return response;
};

/** A sign-in link has its token in the fragment, which no server sees. It leaves the address bar at once. */
function followSignInLink(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null || location.hash.startsWith("#/")) return;
  history.replaceState(null, "", "#/");
  signIn(token);
}

followSignInLink();
addEventListener("hashchange", followSignInLink);

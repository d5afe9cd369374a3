import { useSyncExternalStore } from "react";

type Parameters = Record<string, string | undefined>;

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

/** The address is `#/view?name=value`, so that a reload or a shared link opens the same thing. */
export function useRoute(): { view: string; parameters: Parameters } {
  const [, view = "", query = ""] =
    /^#\/([^?]*)\??(.*)/.exec(useSyncExternalStore(subscribe, () => location.hash)) ?? [];
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(view: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams(
    Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  return `#/${view}${query.size > 0 ? `?${query.toString()}` : ""}`;
}

export function goTo(view: string, parameters?: Parameters): void {
  location.hash = linkTo(view, parameters);
}

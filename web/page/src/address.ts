/** The address holds the whole view, so that links and the back button work. */

import { queryString } from "./api/client";
import { Observable } from "./observable";
import { ownZone } from "./prefs";

export type Address = Partial<Record<string, string>>;

function read(): Address {
  return Object.fromEntries(new URLSearchParams(location.search));
}

export const address = new Observable(read());

export function href(to: Address): string {
  return `./${queryString(to)}`;
}

/** The server's address as other programs take it: without a last slash. */
export function serverUrl(): string {
  return new URL("./", location.href).href.replace(/\/$/, "");
}

/** A link to the present view with some keys changed. */
export function hrefWith(changes: Address): string {
  return href({ ...address.value, ...changes });
}

export function open(url: string, how: "push" | "replace" = "push") {
  const same = new URL(url, location.href).href === location.href;
  history[same || how === "replace" ? "replaceState" : "pushState"](null, "", url);
  address.set(read());
}

export function change(changes: Address, how?: "push" | "replace") {
  open(hrefWith(changes), how);
}

/** Which events a view is about, as the API's parameters. */
export type Scope = { log: string; q: string; since: string; until: string; tz: string };

export function scopeOf({ log, q = "", since = "", until = "", tz }: Address): Scope {
  return { log: log || "*", q, since, until, tz: tz || ownZone() };
}

/** A link to another screen, with the present logs and range. Options of the present screen stay behind. */
export function hrefTo(view: string, changes: Address = {}): string {
  const { log, q, since, until, tz } = address.value;
  return href({ view, log, q, since, until, tz, ...changes });
}

/** Removes a sign-in link's token from the address and the history entry, and returns it. */
export function takeToken(): string | null {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token === null) return null;
  fragment.delete("token");
  history.replaceState(null, "", location.pathname + location.search + (fragment.size ? `#${fragment}` : ""));
  return token;
}

export function isPlainClick(event: MouseEvent): boolean {
  return !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
}

/** Makes the page's own links and the back button change the view without a reload. */
export function followLinks() {
  addEventListener("popstate", () => address.set(read()));
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a")?.getAttribute("href");
    if (!link?.startsWith("./") || event.defaultPrevented || !isPlainClick(event)) return;
    event.preventDefault();
    open(link);
  });
}

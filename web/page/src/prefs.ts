/** How this reader likes the page. Kept in the browser, not in the address, so that links do not impose it. */

import { Observable } from "./observable";

const STORAGE_KEY = "logweir.prefs.1";

export interface Prefs {
  /** Unset: follow the system. */
  theme?: "light" | "dark";
  wrap: boolean;
  /** Search has its own choice, on at first, since a match far to the right would not be seen. */
  wrapMatches: boolean;
  utc: boolean;
}

export const prefs = new Observable<Prefs>({
  wrap: matchMedia("(max-width: 760px)").matches,
  wrapMatches: true,
  utc: false,
  ...JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}"),
});

const systemDark = matchMedia("(prefers-color-scheme: dark)");
systemDark.addEventListener("change", () => prefer({}));
applyTheme(prefs.value);

export function themeOf({ theme }: Prefs): "light" | "dark" {
  return theme ?? (systemDark.matches ? "dark" : "light");
}

function applyTheme(chosen: Prefs) {
  document.documentElement.dataset.theme = themeOf(chosen);
}

export function prefer(changes: Partial<Prefs>) {
  const chosen = { ...prefs.value, ...changes };
  localStorage.setItem(STORAGE_KEY, JSON.stringify(chosen));
  applyTheme(chosen);
  prefs.set(chosen);
}

/** The zone of views that do not name one. */
export function ownZone(): string {
  return prefs.value.utc ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/** Keys that work on every screen. */

import { address, change } from "../address";

/** Whether a key is the page's to act on, not typing or a browser's shortcut. */
export function isShortcut(event: KeyboardEvent): boolean {
  const typing = (event.target as Element).closest("input, textarea, select, dialog");
  return !(typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey);
}

/** Moves the focus to the next or the previous event. An open drawer follows it. */
function step(by: number) {
  const links = [...document.querySelectorAll<HTMLElement>("main .when")].filter((link) => !link.closest(".drawer"));
  const index = links.indexOf(document.activeElement as HTMLElement);
  const from = index >= 0 ? index : links.findIndex((link) => link.closest(".selected"));
  const next = from >= 0 ? links[from + by] : links.at(address.value.view === "tail" ? -1 : 0);
  next?.focus();
  if (address.value.at) next?.click();
}

export function onKey(event: KeyboardEvent) {
  if (!isShortcut(event)) return;
  if (event.key === "/") document.querySelector<HTMLElement>(".finder")?.focus();
  else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  else if (event.key === "Escape" && address.value.at && address.value.view !== "event") change({ at: "" });
  else return;
  event.preventDefault();
}

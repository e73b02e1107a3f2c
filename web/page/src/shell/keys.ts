/** Keys that work on every screen. */

import { address, change } from "../address";

/** Whether a key is the page's to act on, not typing or a browser's shortcut. */
export function isShortcut(event: KeyboardEvent): boolean {
  const typing = (event.target as Element).closest("input, textarea, select, dialog");
  return !(typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey);
}

function isInSight(link: HTMLElement): boolean {
  const box = link.closest(".scroller, .results, .sheet")?.getBoundingClientRect();
  const { top, bottom } = link.getBoundingClientRect();
  return bottom > (box?.top ?? 0) && top < Math.min(innerHeight, box?.bottom ?? innerHeight);
}

/** Moves the focus to the next or the previous event. An open drawer follows it. */
function step(by: number) {
  const links = [...document.querySelectorAll<HTMLElement>("main a.when")].filter((link) => !link.closest(".drawer"));
  const index = links.indexOf(document.activeElement as HTMLElement);
  const from = index >= 0 ? index : links.findIndex((link) => link.closest(".selected"));
  const inSight = links.filter(isInSight);
  const start = inSight.at(address.value.view === "tail" ? -1 : 0) ?? links[0];
  // A focus that has been scrolled away from is no longer where the reader is.
  const isHere = from >= 0 && (Boolean(address.value.at) || inSight.includes(links[from] as HTMLElement));
  const next = isHere ? links[from + by] : start;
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

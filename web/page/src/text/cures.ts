/** The server words its cures for the command line. This says them in the page's words. */

import { labelOf } from "./settings";

const PLACES: [RegExp, string][] = [
  [/`logweir (logs|views) list`/, "the side bar"],
  [/`logweir agents list`/, "Fleet"],
  [/`logweir alerts list`/, "Alerts"],
  [/`logweir channels list`/, "Admin, Channels"],
  [/`logweir logs set`/, "its Settings in Admin"],
  [/`logweir stats [^`]*`/, "Report"],
  [/`logweir fields LOG`/, "the query box"],
  [/the `position` of an event in --json/, "an event's link"],
];
const ALERT_LABELS: Record<string, string> = {
  when: "Limit",
  over: "Over the last",
  notify: "Notify",
  "check-every": "Check every",
};

/** Text in quotes is the reader's own, and stays. */
export function inPageWords(message: string): string {
  const placed = PLACES.reduce((text, [command, place]) => text.replace(command, place), message);
  return placed.replace(
    /"(?:\\.|[^"\\])*"|`[^`]*`|--([a-z-]+)|(?<=^bad )([a-z_]+)(?=:)/g,
    (all, flag?: string, key?: string) => {
      const name = flag ?? key ?? "";
      const label = labelOf(name.replaceAll("-", "_")) ?? (Object.hasOwn(ALERT_LABELS, name) && ALERT_LABELS[name]);
      return label ? `“${label}”` : all;
    },
  );
}

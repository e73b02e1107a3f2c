/** The zone in which the present view shows and reads times. A link carries it, so that all its readers see the same. */

import { address, change } from "./address";
import { get } from "./api/client";
import type { Range } from "./api/types";
import { ownZone } from "./prefs";
import { knownZone, needsZone } from "./text/time";

/** The server refuses a zone that does not exist, and says why. */
export function zone(): string {
  const { tz } = address.value;
  return tz && knownZone(tz) ? tz : ownZone();
}

export function isForeignZone(): boolean {
  return knownZone(zone()) !== knownZone(ownZone());
}

/** Shows the same stretch of time in the reader's own zone. */
export async function takeOwnZone() {
  const { since = "", until = "", tz } = address.value;
  if (!tz) return;
  const range = [since, until].some(needsZone) ? await get<Range>("range", { since, until, tz }) : undefined;
  const pinned = (bound: string, moment?: string | null) => (needsZone(bound) && moment) || bound;
  change({ since: pinned(since, range?.since), until: pinned(until, range?.until), tz: ownZone() }, "replace");
}

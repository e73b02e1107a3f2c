/** A log's last hour: a bar of events for each minute, with its errors in red. */

import type { LogOverview } from "../api/types";
import { plural } from "../text/format";

const HEIGHT = 28;
/** One error among a million lines must still be seen. */
const BAR_HEIGHT_MIN = 2;

export function Sparkline({ minutes }: { minutes: LogOverview["minutes"] }) {
  const most = Math.max(1, ...minutes.map(({ events }) => events));
  const bars = (key: "events" | "errors") =>
    minutes
      .map((minute, index) =>
        minute[key] ? `M${index * 3 + 1} ${HEIGHT}v-${Math.max(BAR_HEIGHT_MIN, (HEIGHT * minute[key]) / most)}` : "",
      )
      .join("");
  const events = minutes.reduce((sum, minute) => sum + minute.events, 0);
  return (
    <svg class="sparkline" viewBox={`0 0 180 ${HEIGHT + 1}`} preserveAspectRatio="none" role="img">
      <title>{`${plural(events, "event")} in the last hour`}</title>
      <path class="floor" d={`M0 ${HEIGHT + 0.5}H180`} />
      <path class="events" d={bars("events")} />
      <path class="errors" d={bars("errors")} />
    </svg>
  );
}

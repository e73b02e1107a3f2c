/** A log's last hour: a bar of events for each minute, with its errors in red. */

import { plural } from "../text/format";

const MINUTES = 60;
const HEIGHT = 28;
/** One error among a million lines must still be seen. */
const BAR_HEIGHT_MIN = 2;

/** Both lists end with the present minute. */
export function Sparkline({ events, errors }: { events: number[]; errors: number[] }) {
  const most = Math.max(1, ...events);
  const bars = (counts: number[]) =>
    counts
      .map((count, index) => {
        const minute = MINUTES - counts.length + index;
        return count ? `M${minute * 3 + 1} ${HEIGHT}v-${Math.max(BAR_HEIGHT_MIN, (HEIGHT * count) / most)}` : "";
      })
      .join("");
  const total = events.reduce((sum, count) => sum + count, 0);
  return (
    <svg class="sparkline" viewBox={`0 0 180 ${HEIGHT + 1}`} preserveAspectRatio="none" role="img">
      <title>{`${plural(total, "event")} in the last hour`}</title>
      <path class="floor" d={`M0 ${HEIGHT + 0.5}H180`} />
      <path class="events" d={bars(events)} />
      <path class="errors" d={bars(errors)} />
    </svg>
  );
}

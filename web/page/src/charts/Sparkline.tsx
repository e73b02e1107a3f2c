/** A small bar for each slice of some time, with its errors in red. */

const WIDTH = 180;
const HEIGHT = 28;
/** One error among a million lines must still be seen. */
const BAR_HEIGHT_MIN = 2;
export const SPARKLINE_SLICES = 60;

/** Both lists end with the last slice. */
export function Sparkline({ events, errors = [], title }: { events: number[]; errors?: number[]; title: string }) {
  const most = Math.max(1, ...events);
  const bars = (counts: number[]) =>
    counts
      .map((count, index) => {
        const x = ((SPARKLINE_SLICES - counts.length + index) * WIDTH) / SPARKLINE_SLICES + 1;
        return count ? `M${x} ${HEIGHT}v-${Math.max(BAR_HEIGHT_MIN, (HEIGHT * count) / most)}` : "";
      })
      .join("");
  return (
    <svg class="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT + 1}`} preserveAspectRatio="none" role="img">
      <title>{title}</title>
      <path class="floor" d={`M0 ${HEIGHT + 0.5}H${WIDTH}`} />
      <path class="events" d={bars(events)} />
      <path class="errors" d={bars(errors)} />
    </svg>
  );
}

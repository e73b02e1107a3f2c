/** Turns rows of statistics into evenly spaced series, with no drawing. */

import type { StatsRow, Value } from "../api/types";
import { spanMs } from "../text/format";
import { toneOf } from "../text/tone";

const INTERVALS = "1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 3h 6h 12h 1d 2d 7d 30d 365d".split(" ");
const BARS_WANTED_MAX = 120;
export const BARS_MAX = 5000;
const PALETTE_SIZE = 8;
/** From the bottom of a stack up. */
const TONE_ORDER = ["quiet", "good", "info", undefined, "warn", "error"];

export interface Span {
  fromMs: number;
  toMs: number;
}

export interface Series {
  name: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  values: (number | null)[];
}

export interface Plot {
  startsMs: number[];
  stepMs: number;
  series: Series[];
}

export function intervalFor({ fromMs, toMs }: Span): string {
  return INTERVALS.find((every) => (toMs - fromMs) / spanMs(every) <= BARS_WANTED_MAX) ?? "365d";
}

export function groupName(values: (Value | undefined)[]): string {
  return values.map((value) => (value == null ? "(none)" : value === "" ? "(empty)" : value)).join(" · ");
}

export function statusClass(status: Value | undefined): string {
  return /^[1-5]\d\d$/.test(String(status)) ? `${String(status)[0]}xx` : "other";
}

/**
 * `points` names the series that a row adds to, and by how much. Intervals with no row hold null.
 * Nothing comes back if there would be more than BARS_MAX of them.
 */
export function plotOf(
  { rows, span, every }: { rows: StatsRow[]; span: Span; every: string },
  points: (row: StatsRow) => [name: string, value: Value | undefined][],
): Plot | undefined {
  const stepMs = spanMs(every);
  const timesMs = rows.map((row) => Date.parse(String(row.time)));
  // The server aligns intervals to the reader's zone, so the grid is taken from its answer.
  const anchorMs = timesMs[0] ?? span.fromMs;
  const firstMs = anchorMs - Math.max(0, Math.ceil((anchorMs - span.fromMs) / stepMs)) * stepMs;
  // Rounded, since a day is an hour off when the clocks change.
  const slotOf = (timeMs: number) => Math.round((timeMs - firstMs) / stepMs);
  const length = Math.max(Math.ceil((span.toMs - firstMs) / stepMs), slotOf(timesMs.at(-1) ?? firstMs) + 1);
  if (!(length <= BARS_MAX)) return undefined;

  const startsMs = Array.from({ length }, (_, slot) => firstMs + slot * stepMs);
  const byName = new Map<string, (number | null)[]>();
  rows.forEach((row, index) => {
    const timeMs = timesMs[index] ?? firstMs;
    const slot = slotOf(timeMs);
    startsMs[slot] = timeMs;
    for (const [name, value] of points(row)) {
      const values = byName.get(name) ?? new Array(length).fill(null);
      if (typeof value === "number") values[slot] += value;
      byName.set(name, values);
    }
  });
  return { startsMs, stepMs, series: coloured([...byName]) };
}

/** Levels and statuses keep their own colours, unless two would then share one. */
function coloured(named: [string, (number | null)[]][]): Series[] {
  const tones = named.map(([name]) => toneOf(name));
  const byTone = tones.some(Boolean) && new Set(tones).size === tones.length;
  const rank = (name: string) => TONE_ORDER.indexOf(toneOf(name));
  return named
    .toSorted(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b))
    .map(([name, values], index) => {
      const colour = byTone ? `chart-${toneOf(name) ?? "other"}` : `chart-${index % PALETTE_SIZE}`;
      return { name, values, colour };
    });
}

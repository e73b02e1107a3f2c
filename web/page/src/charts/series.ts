/** Turns rows of statistics into evenly spaced series, with no drawing. */

import type { StatsRow, Value } from "../api/types";
import { sum } from "../text/format";
import { offsetMs, spanMs, UNIT_MS } from "../text/time";
import { toneOf } from "../text/tone";

const INTERVALS = "1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 3h 6h 12h 1d 2d 7d 30d 365d".split(" ");
const BARS_WANTED_MAX = 120;
export const BARS_MAX = 5000;
/** Rows this many intervals beyond the span, and its length again, are not drawn. */
const STRAY_INTERVALS = 60;
const PALETTE_SIZE = 8;
/** From the bottom of a stack up. */
const TONE_ORDER = ["quiet", "good", "info", undefined, "warn", "error"];

export interface Span {
  fromMs: number;
  toMs: number;
  /** The ends that the range itself has. */
  sinceMs?: number;
  untilMs?: number;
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
  span: Span;
  zone: string;
  /** How many events lie too far from the span to be drawn. */
  strays: number;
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

/** Intervals of more than an hour go by the zone's clocks, so a day may have 23 or 25 hours. */
function intervalsLater(startMs: number, count: number, { stepMs, zone }: Pick<Plot, "stepMs" | "zone">): number {
  const evenMs = startMs + count * stepMs;
  return stepMs > UNIT_MS.h ? evenMs + offsetMs(startMs, zone) - offsetMs(evenMs, zone) : evenMs;
}

/** The times whose events a bar counts. */
export function barSpan(plot: Plot, slot: number): Span {
  const { startsMs, span } = plot;
  const startMs = startsMs[slot] ?? span.fromMs;
  const endMs = startsMs[slot + 1] ?? intervalsLater(startMs, 1, plot);
  return { fromMs: Math.max(startMs, span.sinceMs || startMs), toMs: Math.min(endMs, span.untilMs || endMs) };
}

/**
 * `points` names the series that a row adds to, and by how much. Intervals with no row hold null.
 * Nothing comes back if there would be more than BARS_MAX of them.
 */
export function plotOf(
  { rows: all, span, every, zone }: { rows: StatsRow[]; span: Span; every: string; zone: string },
  points: (row: StatsRow) => [name: string, value: Value | undefined][],
): Plot | undefined {
  const stepMs = spanMs(every);
  const timeOf = (row: StatsRow) => Date.parse(String(row.time));
  const marginMs = span.toMs - span.fromMs + STRAY_INTERVALS * stepMs;
  const isNear = (row: StatsRow) => timeOf(row) > span.fromMs - marginMs && timeOf(row) < span.toMs + marginMs;
  const rows = all.filter(isNear);
  const strays = sum(all.filter((row) => !isNear(row)).map((row) => Number(row.count)));
  const timesMs = rows.map(timeOf);
  // The server aligns intervals to the reader's zone, so the grid is taken from its answer.
  const anchorMs = timesMs[0] ?? span.fromMs;
  const before = Math.max(0, Math.ceil((anchorMs - span.fromMs) / stepMs));
  const firstMs = intervalsLater(anchorMs, -before, { stepMs, zone });
  // Rounded, since a day is an hour off when the clocks change.
  const slotOf = (timeMs: number) => Math.round((timeMs - firstMs) / stepMs);
  const length = Math.max(Math.ceil((span.toMs - firstMs) / stepMs), slotOf(timesMs.at(-1) ?? firstMs) + 1);
  if (!(length <= BARS_MAX)) return undefined;

  const startsMs = Array.from({ length }, (_, slot) => intervalsLater(firstMs, slot, { stepMs, zone }));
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
  return { startsMs, stepMs, series: coloured([...byName]), span, zone, strays };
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

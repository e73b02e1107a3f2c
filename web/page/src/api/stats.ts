/** Statistics as the charts and tables need them. */

import type { Scope } from "../address";
import { intervalFor, type Span } from "../charts/series";
import { instant, spanMs, UNIT_MS } from "../text/time";
import { ApiError, collect, get, type Params } from "./client";
import type { LogEvent, Range, StatsRow } from "./types";

/** More rows than a chart has pixels for, or than a table is read by. */
const ROWS_MAX = 20_000;
const STRAYS_MAX = 1000;
const RECENT_MS = 7 * UNIT_MS.d;

export interface Table {
  rows: StatsRow[];
  warnings: string[];
  /** The fields of which some value shown has a twin in other letter case. Only with `check_case`. */
  mixedCase: string[];
}

export async function stats(scope: Scope, params: Params, signal: AbortSignal): Promise<Table> {
  const answer = await collect<{ row: StatsRow }>("stats", { ...scope, ...params }, signal, ROWS_MAX + 1);
  const { items, warnings, mixed_case: mixedCase = [] } = answer;
  if (items.length > ROWS_MAX) throw new ApiError("too many rows to draw; choose a longer interval or fewer groups");
  return { rows: items.map(({ row }) => row), warnings, mixedCase };
}

/** The time of a scope's first or last event, whatever the query; NaN if there is none. */
async function edgeMs(scope: Scope, oldest_first: boolean, tried: number, signal: AbortSignal): Promise<number> {
  const outermost = async (limit: number) =>
    (await collect<LogEvent>("search", { ...scope, q: "", limit, fields: false, oldest_first }, signal)).items;
  // Gap notices and lines that do not fit the format stand at their arrival, which may be years from the rest.
  const hasOwnTime = (event: LogEvent) => !event.unparsed && !event.gap;
  const [edge] = await outermost(1);
  const timed = edge && !hasOwnTime(edge) ? (await outermost(tried)).find(hasOwnTime) : undefined;
  return Date.parse((timed ?? edge)?.time ?? "");
}

/**
 * The times that a scope covers, or null if it has no events. An open end is now, or that of the first among the
 * `tried` outermost events that has a time of its own.
 */
export async function spanOf(scope: Scope, signal: AbortSignal, tried = STRAYS_MAX): Promise<Span | null> {
  const { since, until, tz } = scope;
  const range = since || until ? await get<Range>("range", { since, until, tz }, signal) : undefined;
  const [sinceMs = 0, untilMs = 0, nowMs = 0] = [range?.since, range?.until, range?.now].map((time) =>
    Date.parse(time ?? ""),
  );
  // A log that has fallen silent must show its silence. A year of it would leave no room for the events.
  const runsToNow = spanMs(since) || nowMs - sinceMs < RECENT_MS;
  const fromMs = sinceMs || (await edgeMs(scope, true, tried, signal));
  const toMs = untilMs || (runsToNow ? nowMs : (await edgeMs(scope, false, tried, signal)) + 1);
  return fromMs < toMs ? { fromMs, toMs, sinceMs, untilMs } : null;
}

export interface Timeline extends Table {
  span: Span;
  every: string;
  zone: string;
}

/** Statistics by interval. Without `params.every`, the interval is one that suits the range. */
export async function timeline(scope: Scope, params: Params, signal: AbortSignal): Promise<Timeline | null> {
  const span = await spanOf(scope, signal);
  if (!span) return null;
  const every = String(params.every || intervalFor(span));
  // An age would have moved on by now, and the first bar would hold less than its click finds.
  const since = span.sinceMs ? instant(span.sinceMs) : "";
  return { ...(await stats({ ...scope, since }, { ...params, every }, signal)), span, every, zone: scope.tz };
}

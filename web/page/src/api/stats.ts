/** Statistics as the charts and tables need them. */

import type { Scope } from "../address";
import { intervalFor, type Span } from "../charts/series";
import { boundMs, spanMs } from "../text/format";
import { ApiError, collect, type Params } from "./client";
import type { LogEvent, StatsRow } from "./types";

/** More rows than a chart has pixels for, or than a table is read by. */
const ROWS_MAX = 20_000;

export interface Table {
  rows: StatsRow[];
  warnings: string[];
}

export async function stats(scope: Scope, params: Params, signal: AbortSignal): Promise<Table> {
  const { items, warnings } = await collect<{ row: StatsRow }>("stats", { ...scope, ...params }, signal, ROWS_MAX + 1);
  if (items.length > ROWS_MAX) throw new ApiError("too many rows to draw; choose a longer interval or fewer groups");
  return { rows: items.map(({ row }) => row), warnings };
}

/** The times that a scope covers. An open end is that of its events, whatever the query. Null if there are none. */
export async function spanOf(scope: Scope, signal: AbortSignal): Promise<Span | null> {
  const edgeMs = async (oldest_first: boolean) => {
    const params = { ...scope, q: "", limit: 1, fields: false, oldest_first };
    return Date.parse((await collect<LogEvent>("search", params, signal)).items[0]?.time ?? "");
  };
  const fromMs = boundMs(scope.since) || (await edgeMs(true));
  const toMs = boundMs(scope.until) || (spanMs(scope.since) && !scope.until ? Date.now() : (await edgeMs(false)) + 1);
  return fromMs < toMs ? { fromMs, toMs } : null;
}

export interface Timeline extends Table {
  span: Span;
  every: string;
}

/** Statistics by interval. Without `params.every`, the interval is one that suits the range. */
export async function timeline(scope: Scope, params: Params, signal: AbortSignal): Promise<Timeline | null> {
  const span = await spanOf(scope, signal);
  if (!span) return null;
  const every = String(params.every || intervalFor(span));
  return { ...(await stats(scope, { ...params, every }, signal)), span, every };
}

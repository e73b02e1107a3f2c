/** How many events there are over time, coloured by status or level where the log has one. */

import { useMemo } from "preact/hooks";
import type { Scope } from "../address";
import { useLoad } from "../api/hooks";
import { timeline } from "../api/stats";
import type { FieldList, StatsRow } from "../api/types";
import { groupName, plotOf, statusClass } from "./series";

function splitOf({ format, fields }: FieldList): { by?: string; nameOf(row: StatsRow): string } {
  if (format === "access") return { by: "status", nameOf: (row) => statusClass(row.status) };
  if (!fields.some(({ name }) => name === "level")) return { nameOf: () => "events" };
  return {
    by: "level",
    nameOf: ({ level }) => (level === "fatal" ? "error" : level === "trace" ? "debug" : groupName([level])),
  };
}

export function useHistogram(scope: Scope, fields: FieldList, every?: string) {
  const { by, nameOf } = useMemo(() => splitOf(fields), [fields]);
  const loaded = useLoad([scope, by, every], (signal) => timeline(scope, { by, every }, signal));
  const { data } = loaded;
  const plot = useMemo(() => (data ? plotOf(data, (row) => [[nameOf(row), row.count]]) : undefined), [data, nameOf]);
  return { loaded, plot, by };
}

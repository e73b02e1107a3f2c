/** What a report asks of the statistics, and the columns that come back. */

import type { Address } from "../../address";
import type { Value } from "../../api/types";
import { number, size } from "../../text/format";

export const MEASURES = ["sum", "avg", "percentiles", "distinct"] as const;
export type Measure = (typeof MEASURES)[number];

/** Each value is a list of fields, with commas between them. */
export type Question = Partial<Record<Measure | "by", string>>;

export function questionOf({ by, sum, avg, percentiles, distinct }: Address): Question {
  return { by, sum, avg, percentiles, distinct };
}

export function listed(fields = ""): string[] {
  return fields.split(",").filter(Boolean);
}

/** The measure that charts show: the first that is asked for. With none, they show the count. */
export function leadMeasure(question: Question): Measure | undefined {
  return MEASURES.find((measure) => question[measure]);
}

export function measureColumns(question: Question): string[] {
  return MEASURES.flatMap((measure) =>
    listed(question[measure]).flatMap((field) =>
      (measure === "percentiles" ? ["p50", "p90", "p99"] : [measure]).map((prefix) => `${prefix}_${field}`),
    ),
  );
}

export function columnTitle(column: string): string {
  return column.replace("_", " of ");
}

export function figureText(column: string, value: Value | undefined): string {
  if (typeof value !== "number") return "–";
  return /^(sum|avg|p\d\d)_(.*_)?bytes$/.test(column) ? size(value) : number(value);
}

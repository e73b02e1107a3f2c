/** What a report asks of the statistics, and the columns that come back. */

import type { Address } from "../../address";
import type { Value } from "../../api/types";
import { listed, number, percent, size } from "../../text/format";

/** Those of a field, and then `ratio`, which is of a query. */
export const MEASURES = ["sum", "avg", "percentiles", "distinct", "min", "max", "ratio"] as const;
export type Measure = (typeof MEASURES)[number];
export const BEFORE = "before_";

/** `by` and the measures of fields are lists, with commas between the fields. */
export type Question = Partial<Record<Measure | "by" | "compare" | "sort" | "ascending", string>>;

export function questionOf(address: Address, compare: string): Question {
  const question: Question = {
    by: address.by,
    compare,
    ...Object.fromEntries(MEASURES.map((name) => [name, address[name]])),
  };
  if (!question.by) return question;
  // A sort that the address has kept from another measure is dropped.
  const isColumn = [...figureColumns(question), ...listed(question.by)].includes(address.sort ?? "");
  return isColumn
    ? { ...question, sort: address.sort, ascending: address.ascending }
    : { ...question, sort: leadColumn(question) };
}

/** The measure that charts show: the first that is asked for. With none, they show the count. */
export function leadMeasure(question: Question): Measure | undefined {
  return MEASURES.find((measure) => question[measure]);
}

export function measureColumns(question: Question): string[] {
  return MEASURES.flatMap((measure) => {
    if (measure === "ratio") return question.ratio ? [measure] : [];
    const prefixes = measure === "percentiles" ? ["p50", "p90", "p99"] : [measure];
    return listed(question[measure]).flatMap((field) => prefixes.map((prefix) => `${prefix}_${field}`));
  });
}

/** The column that stands for a group. Of percentiles it is the highest, since that is where slowness shows. */
export function leadColumn(question: Question): string {
  const columns = measureColumns(question);
  const sorted = columns.find((column) => column === question.sort);
  return sorted ?? columns[leadMeasure(question) === "percentiles" ? 2 : 0] ?? "count";
}

/** Each is followed by its earlier value, if there is a comparison. */
export function figureColumns(question: Question): string[] {
  return [...measureColumns(question), "count"].flatMap((column) =>
    question.compare ? [column, BEFORE + column] : column,
  );
}

export function columnTitle(column: string): string {
  if (column.startsWith(BEFORE)) return `${columnTitle(column.slice(BEFORE.length))} before`;
  return column.replace("_", " of ");
}

export function figureText(column: string, value: Value | undefined): string {
  if (typeof value !== "number") return "–";
  if (/^(before_)?ratio$/.test(column)) return percent(value, 1);
  return /^(before_)?(sum|avg|min|max|p\d\d)_(.*_)?bytes$/.test(column) ? size(value) : number(value);
}

/** Fields as columns of a search, which it can be sorted by. */

import { type Address, address, change, hrefWith } from "../../address";
import type { FieldList } from "../../api/types";
import { listed } from "../../text/format";
import { visible } from "../../text/segments";
import { Options } from "../../ui/forms";
import { Icon } from "../../ui/Icon";
import { groupableFields } from "./Facets";

/** A field that is sorted by is always shown. */
export function columnsOf({ columns, sort }: Address): string[] {
  return [...new Set([...listed(columns), ...listed(sort)])];
}

export function ColumnPicker({ log, q, fields }: { log: string; q: string; fields?: FieldList }) {
  const shown = columnsOf(address.value);
  const groups = Array.from(q.matchAll(/\(\?P?<([A-Za-z_]\w*)>/g), ([, name = ""]) => name);
  const offered = [...new Set([...groups, ...(fields ? groupableFields(log, fields) : [])])];
  return (
    <select
      aria-label="Add a column"
      value=""
      onInput={(event) => change({ columns: [...shown, event.currentTarget.value].join(",") })}
    >
      <Options options={[["", "Add a column"], ...offered.filter((name) => !shown.includes(name))]} value="" />
    </select>
  );
}

/** A click sorts by the largest, the next by the smallest, and the third by time again. */
export function ColumnHeading({ name }: { name: string }) {
  const { sort, ascending } = address.value;
  const shown = columnsOf(address.value);
  const isSorted = sort === name;
  const next = !isSorted
    ? { sort: name, ascending: "" }
    : ascending
      ? { sort: "", ascending: "" }
      : { ascending: "true" };
  const without = {
    columns: shown.filter((other) => other !== name).join(","),
    ...(isSorted && { sort: "", ascending: "" }),
  };
  return (
    <>
      <a class="clip" href={hrefWith({ columns: shown.join(","), ...next })} title={`Sort by ${name}`}>
        {visible(name)}
      </a>
      {isSorted && <Icon name={ascending ? "up" : "down"} />}
      <a class="remove" href={hrefWith(without)} aria-label={`Remove the column ${name}`} title="Remove this column">
        <Icon name="close" />
      </a>
    </>
  );
}

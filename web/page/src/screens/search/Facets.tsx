/** The commonest values of each field among the matches. A click filters by one. */

import { useState } from "preact/hooks";
import { address, hrefTo, hrefWith, type Scope } from "../../address";
import { useLoad } from "../../api/hooks";
import { stats, type Table } from "../../api/stats";
import type { FieldList, Value } from "../../api/types";
import { groupName } from "../../charts/series";
import { compact, number } from "../../text/format";
import { exactTerm, isQueryable, narrowed, term } from "../../text/query";
import { visible } from "../../text/segments";
import { toneOf } from "../../text/tone";
import { Icon } from "../../ui/Icon";
import { Await } from "../../ui/states";

const VALUES_SHOWN = 6;
/** Each open field costs the server a query, so only the likeliest few start open. */
const OPEN_MAX = 3;
const LIKELIEST = ["@log", "status", "level", "path", "@agent", "method", "client"];

/** Leads to the events that a table counted for a value. */
export function filterHref(scope: Scope, table: Table, field: string, value: Value, negated = false): string {
  const write = value === "" || table.mixedCase.includes(field) ? exactTerm : term;
  const q = narrowed(scope.q, write(field, value, negated));
  return address.value.view === "search" ? hrefWith({ q, at: "" }) : hrefTo("search", { log: scope.log, q });
}

function Values({ scope, field }: { scope: Scope; field: string }) {
  const loaded = useLoad([scope, field], (signal) =>
    stats(scope, { by: field, top: VALUES_SHOWN, check_case: true }, signal),
  );
  return (
    <Await loaded={loaded}>
      {(table) => (
        <ul>
          {table.rows.length === 0 && <li class="muted">No values</li>}
          {table.rows.map(({ [field]: value = null, count }) => {
            const name = visible(groupName([value]));
            return (
              <li key={name} class={toneOf(value)} style={{ "--share": Number(count) / Number(table.rows[0]?.count) }}>
                <a
                  href={value === null ? undefined : filterHref(scope, table, field, value)}
                  title={`${name}: ${number(Number(count))}`}
                >
                  <span class="clip">{name}</span> <b>{compact(Number(count))}</b>
                </a>
                {value !== null && (
                  <a class="without" href={filterHref(scope, table, field, value, true)} title={`Leave out ${name}`}>
                    <Icon name="minus" />
                  </a>
                )}
              </li>
            );
          })}
        </ul>
      )}
    </Await>
  );
}

function Facet({ scope, field, likely }: { scope: Scope; field: string; likely: boolean }) {
  const [open, setOpen] = useState(likely);
  return (
    <details open={open} aria-label={field} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="clip">{field}</summary>
      {open && <Values scope={scope} field={field} />}
    </details>
  );
}

export function groupableFields(log: string, { fields }: FieldList): string[] {
  const names = [...fields.map(({ name }) => name).filter(isQueryable), "@agent", "@path"];
  if (log.includes("*")) names.push("@log");
  return [...new Set([...LIKELIEST.filter((name) => names.includes(name)), ...names])];
}

export function Facets({ scope, fields }: { scope: Scope; fields: FieldList }) {
  const [open, setOpen] = useState(() => matchMedia("(min-width: 761px)").matches);
  return (
    <details class="facets" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Top values</summary>
      {open &&
        groupableFields(scope.log, fields).map((field, index) => (
          <Facet key={field} scope={scope} field={field} likely={index < OPEN_MAX && LIKELIEST.includes(field)} />
        ))}
    </details>
  );
}

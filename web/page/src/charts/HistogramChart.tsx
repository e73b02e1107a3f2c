/** A scope's events over time, under their number. */

import type { ComponentChildren } from "preact";
import type { Scope } from "../address";
import type { FieldList } from "../api/types";
import { plural } from "../text/format";
import { Await } from "../ui/states";
import { useHistogram } from "./histogram";
import { type Choice, TimeChart } from "./TimeChart";

interface Props {
  scope: Scope;
  fields: FieldList;
  choice?: Choice;
  /** Stands at the end of the heading's line. */
  action?: ComponentChildren;
}

export function Histogram({ scope, fields, choice, action }: Props) {
  const { loaded, plot } = useHistogram(scope, fields);
  const total = loaded.data?.rows.reduce((sum, row) => sum + Number(row.count), 0);
  return (
    <div class="histogram">
      <Await loaded={loaded}>
        {(data) => (
          <>
            <header>
              <h2>
                {plural(total ?? 0, "event")} {data && <span class="muted">in bars of {data.every}</span>}
              </h2>
              {action}
            </header>
            {plot && <TimeChart plot={plot} label="Matches over time" heightPx={130} choice={choice} />}
          </>
        )}
      </Await>
    </div>
  );
}

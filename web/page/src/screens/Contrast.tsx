/** What sets some events apart from the others in a range: those that a query finds, or those of a dragged stretch. */

import { useState } from "preact/hooks";
import { address, change, hrefTo, hrefWith, type Scope, scopeOf } from "../address";
import { collect } from "../api/client";
import { useLoad } from "../api/hooks";
import type { Difference } from "../api/types";
import { Histogram } from "../charts/HistogramChart";
import { LogHead, useFields } from "../controls/LogHead";
import { QueryBar } from "../controls/QueryBar";
import { TimePicker } from "../controls/TimePicker";
import { number, percent, valueText } from "../text/format";
import { narrowed } from "../text/query";
import { command, rangeFlags } from "../text/quote";
import { visible } from "../text/segments";
import { boundMs, instant, needsZone, toSecond } from "../text/time";
import { CopyCommand } from "../ui/Copy";
import { Icon } from "../ui/Icon";
import { Card, Grid } from "../ui/parts";
import { Await, Empty, Warnings } from "../ui/states";
import { zone } from "../zone";

const ROWS_MAX = 50;
/** A stretch of time is compared with so many times its length on each side. */
const SURROUNDINGS = 4;

/** Where "What is different here" leads: with a query, to its matches against the rest; else to the range against its surroundings. */
export function contrastHref({ q, since, until }: Scope): string {
  const [fromMs, toMs] = [boundMs(since), until ? boundMs(until) : Date.now()];
  if (q || !(fromMs < toMs)) return hrefTo("contrast");
  const marginMs = Math.round(toMs - fromMs) * SURROUNDINGS;
  const around = {
    since: instant(fromMs - marginMs),
    until: toMs + marginMs < Date.now() ? instant(toMs + marginMs) : "",
  };
  return hrefTo("contrast", { ...around, from: since, to: until });
}

function Share({ share, count, tone }: { share: number; count: number; tone: string }) {
  return (
    <td class={`share ${tone}`} style={{ "--share": share }} title={`${number(count)} events`}>
      <span>{percent(share, 1)}</span>
    </td>
  );
}

function Differences({ rows, q }: { rows: Difference[]; q: string }) {
  const { from, to, since, until } = address.value;
  return (
    <Grid columns={["Of these", "Of the rest", "Field", "Value"]}>
      {rows.map((row) => (
        <tr key={row.term}>
          <Share share={row.share} count={row.count} tone="error" />
          <Share share={row.share_of_rest} count={row.count_of_rest} tone="quiet" />
          <td class="muted">{visible(row.field)}</td>
          <th scope="row">
            <a
              class="mono"
              href={hrefTo("search", { q: narrowed(q, row.term), since: from || since, until: to || until })}
            >
              {visible(valueText(row.value)) || "(empty)"}
            </a>
          </th>
        </tr>
      ))}
    </Grid>
  );
}

export function Contrast() {
  const scope = scopeOf(address.value);
  const { from = "", to = "" } = address.value;
  const isAsked = Boolean(scope.q || from || to);
  const [round, setRound] = useState(0);
  const params = { ...scope, from, to, top: ROWS_MAX };
  const loaded = useLoad([params, round], async (signal) =>
    isAsked ? collect<{ row: Difference }>("contrast", params, signal) : null,
  );
  const fields = useFields(scope.log);
  const [start, end] = [from, to].map((bound) => (boundMs(bound) ? toSecond(boundMs(bound), zone()) : bound));
  const stretch = (from || to) && (
    <>
      <span class="muted">
        {start || "the start"} to {end || "now"}
      </span>
      <a
        class="button bare"
        href={hrefWith({ from: "", to: "" })}
        aria-label="Clear the stretch"
        title="Clear the stretch"
      >
        <Icon name="close" />
      </a>
    </>
  );
  return (
    <>
      <LogHead>
        <CopyCommand
          text={command("contrast", [scope.log, scope.q], {
            ...rangeFlags(scope, [from, to].some(needsZone)),
            from,
            to,
          })}
        />
      </LogHead>
      <div class="tools">
        <QueryBar
          label="Events to explain"
          fields={fields.data?.fields}
          error={loaded.error}
          onRun={() => setRound(round + 1)}
        />
        <TimePicker />
      </div>
      {!loaded.error?.at && (
        <div class="sheet">
          <div class="card">
            <Await loaded={fields}>
              {(fields) => (
                <Histogram
                  key={round}
                  scope={scope}
                  fields={fields}
                  choice={{
                    hint: "Drag to choose a stretch",
                    fromMs: boundMs(from),
                    toMs: boundMs(to),
                    take: (from, to) => change({ from, to }),
                  }}
                />
              )}
            </Await>
          </div>
          <Await loaded={loaded}>
            {(answer) =>
              answer ? (
                <Card class="findings" title="What is different here" actions={stretch}>
                  <Warnings texts={answer.warnings} />
                  {answer.items.length > 0 && <Differences rows={answer.items.map(({ row }) => row)} q={scope.q} />}
                </Card>
              ) : (
                <Empty icon="search" title="Choose the events to explain">
                  <p>
                    Type a query such as <code>{"status>=500"}</code>, or drag across the chart. You will see which
                    values those events have more often than the others.
                  </p>
                </Empty>
              )
            }
          </Await>
        </div>
      )}
    </>
  );
}

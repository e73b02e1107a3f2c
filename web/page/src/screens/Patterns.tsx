/** The kinds of message in a range, and which of them have changed. */

import { useState } from "preact/hooks";
import { address, hrefTo, hrefWith, type Scope, scopeOf } from "../address";
import { collect } from "../api/client";
import { useLoad } from "../api/hooks";
import { spanOf } from "../api/stats";
import type { Pattern } from "../api/types";
import { SPARKLINE_SLICES, Sparkline } from "../charts/Sparkline";
import { ComparePicker, comparedSpan } from "../controls/ComparePicker";
import { LogHead, useFields } from "../controls/LogHead";
import { QueryBar } from "../controls/QueryBar";
import { TimePicker } from "../controls/TimePicker";
import { number, percent } from "../text/format";
import { narrowed } from "../text/query";
import { command, rangeFlags } from "../text/quote";
import { visible } from "../text/segments";
import { instant, toSecond } from "../text/time";
import { type Tone, toneOf } from "../text/tone";
import { CopyCommand } from "../ui/Copy";
import { Icon } from "../ui/Icon";
import { Badge, Grid } from "../ui/parts";
import { Await, Warnings } from "../ui/states";
import { zone } from "../zone";
import { NothingFound } from "./search/Search";

const ROWS_MAX = 200;
const VARIABLE = "<*>";
const CHANGE_TONES: Record<string, Tone> = { new: "error", up: "warn", gone: "info", down: "info" };

async function patterns(scope: Scope, compare: string, signal: AbortSignal) {
  // Slices need a range with ends, and those of all time are its first and its last event.
  const span = scope.since ? null : await spanOf(scope, signal, 1);
  const ends = span && { since: instant(span.fromMs), until: instant(span.toMs) };
  const params = { ...scope, ...ends, compare, top: ROWS_MAX, slices: scope.since || span ? SPARKLINE_SLICES : 0 };
  return collect<{ row: Pattern }>("patterns", params, signal);
}

function Text({ pattern }: { pattern: string }) {
  const pieces = visible(pattern || "(empty)").split(VARIABLE);
  return <>{pieces.flatMap((piece, index) => (index ? [<var>{VARIABLE}</var>, piece] : piece))}</>;
}

function Row({ row, q }: { row: Pattern; q: string }) {
  const tone = toneOf(row.level ?? /^\S+ \S+ (\d{3})$/.exec(row.pattern)?.[1]);
  const [first, last] = [row.first, row.last].map((time) => toSecond(time, zone()));
  // The lines of a pattern that is gone lie in the earlier range.
  const range = row.count ? {} : { since: row.first, until: instant(Date.parse(row.last) + 1000) };
  const counts = row.counts ?? [];
  return (
    <tr>
      {row.change && (
        <>
          <td>
            <Badge tone={CHANGE_TONES[row.change]}>{row.change}</Badge>
          </td>
          <td class="figure muted" data-before="was ">
            {number(row.before_count ?? 0)}
          </td>
        </>
      )}
      <td class="figure">{number(row.count)}</td>
      <td class="figure muted">{percent(row.share, 1)}</td>
      <td class="trend">
        <Sparkline events={counts} errors={tone === "error" ? counts : []} title={`From ${first} to ${last}`} />
      </td>
      <td class={`tone ${tone ?? ""}`}>{row.level}</td>
      <th scope="row">
        <a class="mono" href={hrefTo("search", { q: row.query, ...range })} title={visible(row.example)}>
          <Text pattern={row.pattern} />
        </a>
      </th>
      <td class="actions">
        <a
          class="button bare"
          href={hrefWith({ q: narrowed(q, `-(${row.term})`) })}
          aria-label="Hide this pattern"
          title="Hide this pattern"
        >
          <Icon name="hide" />
        </a>
      </td>
    </tr>
  );
}

export function Patterns() {
  const scope = scopeOf(address.value);
  const compare = comparedSpan();
  const [round, setRound] = useState(0);
  const loaded = useLoad([scope, compare, round], (signal) => patterns(scope, compare, signal));
  const fields = useFields(scope.log);
  const columns = [...(compare ? ["Change", "#Before"] : []), "#Count", "#Share", "Over time", "Level", "Pattern", ""];
  return (
    <>
      <LogHead>
        <CopyCommand text={command("patterns", [scope.log, scope.q], { ...rangeFlags(scope), compare })} />
      </LogHead>
      <div class="tools">
        <QueryBar label="Filter" fields={fields.data?.fields} error={loaded.error} onRun={() => setRound(round + 1)} />
        <TimePicker />
        <ComparePicker />
      </div>
      <div class="sheet">
        {!loaded.error?.at && (
          <Await loaded={loaded}>
            {({ items, more, warnings }) => (
              <>
                <Warnings texts={warnings} />
                {items.length === 0 ? (
                  <NothingFound scope={scope} title="No messages" />
                ) : (
                  <section class="card findings" aria-label="Patterns">
                    <Grid columns={columns}>
                      {items.map(({ row }) => (
                        <Row key={row.term} row={row} q={scope.q} />
                      ))}
                    </Grid>
                    {more && (
                      <div class="edge">These are the first {ROWS_MAX}. Hide some, or filter, to see others.</div>
                    )}
                  </section>
                )}
              </>
            )}
          </Await>
        )}
      </div>
    </>
  );
}

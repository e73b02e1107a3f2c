/** Finding events by their text, fields and time. */

import { useMemo, useState } from "preact/hooks";
import { address, change, hrefWith, type Scope, scopeOf } from "../../address";
import { type Answer, apiUrl, collect, type Params } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import type { LogEvent, Session } from "../../api/types";
import { Histogram } from "../../charts/HistogramChart";
import { LogHead, useFields, WrapToggle } from "../../controls/LogHead";
import { QueryBar } from "../../controls/QueryBar";
import { TimePicker } from "../../controls/TimePicker";
import { WithDrawer } from "../../lines/EventDetail";
import { Lines } from "../../lines/Lines";
import { prefs } from "../../prefs";
import { type Row, toRow } from "../../tail/row";
import { number } from "../../text/format";
import { highlighter } from "../../text/query";
import { command, rangeFlags } from "../../text/quote";
import { CopyCommand } from "../../ui/Copy";
import { Icon } from "../../ui/Icon";
import { Await, Empty, Loading, Problem, Warnings } from "../../ui/states";
import { KeepActions } from "../alerts/Actions";
import { contrastHref } from "../Contrast";
import { ColumnHeading, ColumnPicker, columnsOf } from "./columns";
import { Facets } from "./Facets";

const PAGE_ROWS = 100;
/** Paging on past this drops the earliest pages, which keeps the document small. */
const ROWS_MAX = 2000;

async function page(params: Params, signal: AbortSignal, limit = PAGE_ROWS): Promise<Answer<Row>> {
  const answer = await collect<LogEvent>("search", { ...params, limit, fields: false }, signal);
  return { ...answer, items: answer.items.map(toRow) };
}

function Results({ first, params, pattern }: { first: Answer<Row>; params: Params; pattern?: RegExp }) {
  const [{ items, more, cursor, warnings, dropped }, setShown] = useState({ ...first, dropped: 0 });
  const { busy, error, run } = useAction();
  async function showMore() {
    // A sorted search has no cursor, so it is asked again for more.
    const limit = params.sort ? items.length + PAGE_ROWS : PAGE_ROWS;
    const next = await page({ ...params, after: cursor }, new AbortController().signal, limit);
    const all = params.sort ? next.items : items.concat(next.items);
    setShown({ ...next, items: all.slice(-ROWS_MAX), dropped: dropped + Math.max(0, all.length - ROWS_MAX) });
  }
  return (
    <div class="results">
      <Warnings texts={warnings} />
      {dropped > 0 && <div class="edge">The first {number(dropped)} matches are no longer shown.</div>}
      <Lines
        rows={items}
        pattern={pattern}
        wrap={prefs.value.wrapMatches}
        columns={columnsOf(address.value)}
        heading={(name) => <ColumnHeading name={name} />}
      />
      <Problem error={error} />
      <div class="edge">
        {more && params.sort && items.length >= ROWS_MAX ? (
          `These are the first ${number(ROWS_MAX)} in this order.`
        ) : more ? (
          <button type="button" aria-busy={busy} onClick={() => busy || run(showMore)}>
            Show more
          </button>
        ) : (
          "That is every match."
        )}
      </div>
    </div>
  );
}

export function NothingFound({ scope, title }: { scope: Scope; title: string }) {
  return (
    <Empty icon="search" title={title}>
      {scope.q && (
        <p>
          Words match whole. End one with <code>*</code> to match its start, or use a <code>/regex/</code>.
        </p>
      )}
      {(scope.since || scope.until) && <a href={hrefWith({ since: "", until: "" })}>Look through all time</a>}
    </Empty>
  );
}

export function Search({ user }: { user: Session }) {
  const scope = scopeOf(address.value);
  const oldest = address.value.order === "oldest";
  const { sort } = address.value;
  const ascending = Boolean(sort && address.value.ascending);
  const columns = columnsOf(address.value).join(",");
  const params = { ...scope, oldest_first: oldest, columns, sort, ascending };
  /** Counts presses of Enter, since the same query may find more a moment later. */
  const [round, setRound] = useState(0);
  const loaded = useLoad([params, round], (signal) => page(params, signal));
  const fields = useFields(scope.log);
  const pattern = useMemo(() => highlighter(scope.q), [scope.q]);
  const { data, error } = loaded;
  const file = `${scope.log.replaceAll("*", "all").replaceAll("/", "-")}.log`;

  return (
    <>
      <LogHead>
        <KeepActions user={user} scope={scope} />
        <WrapToggle pref="wrapMatches" />
        <CopyCommand
          text={command("search", [scope.log, scope.q], {
            ...rangeFlags(scope),
            "oldest-first": oldest,
            fields: columns && `time,${columns},raw`,
            sort,
            ascending,
          })}
        />
        <a
          class="button"
          href={apiUrl("download", scope)}
          download={file}
          aria-label="Download"
          title="Download every match"
        >
          <Icon name="download" />
          <span class="wide-only">Download</span>
        </a>
      </LogHead>
      <div class="tools">
        <QueryBar label="Search" fields={fields.data?.fields} error={error} onRun={() => setRound(round + 1)} />
        <TimePicker />
        <select
          aria-label="Order"
          value={sort ? "sorted" : oldest ? "oldest" : ""}
          onInput={(event) => change({ order: event.currentTarget.value, columns, sort: "", ascending: "" })}
        >
          {sort && <option value="sorted">By {sort}</option>}
          <option value="">Newest first</option>
          <option value="oldest">Oldest first</option>
        </select>
        <ColumnPicker log={scope.log} q={scope.q} fields={fields.data} />
      </div>
      {error ? (
        !error.at && <Problem error={error} retry={loaded.reload} />
      ) : data?.items.length === 0 ? (
        <>
          <Warnings texts={data.warnings} />
          <NothingFound scope={scope} title="Nothing matches" />
        </>
      ) : (
        <WithDrawer pattern={pattern}>
          <div class="found">
            {fields.data && <Facets key={round} scope={scope} fields={fields.data} />}
            <div class="pane">
              <Await loaded={fields}>
                {(fields) => (
                  <Histogram
                    key={round}
                    scope={scope}
                    fields={fields}
                    action={<a href={contrastHref(scope)}>What is different here?</a>}
                  />
                )}
              </Await>
              {data ? <Results first={data} params={params} pattern={pattern} /> : <Loading />}
            </div>
          </div>
        </WithDrawer>
      )}
    </>
  );
}

/** The panels of a report. Each asks its own question, and gives its answer as CSV too. */

import { type ComponentChildren, createContext } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import type { Scope } from "../../address";
import { ApiError } from "../../api/client";
import { type Loaded, useLoad } from "../../api/hooks";
import { stats, type Table, type Timeline, timeline } from "../../api/stats";
import type { FieldList, StatsRow } from "../../api/types";
import { useHistogram } from "../../charts/histogram";
import { groupName, type Plot, plotOf } from "../../charts/series";
import { TimeChart } from "../../charts/TimeChart";
import { listed, number } from "../../text/format";
import { csv } from "../../text/quote";
import { visible } from "../../text/segments";
import { inZone, toSecond } from "../../text/time";
import { toneOf } from "../../text/tone";
import { Icon } from "../../ui/Icon";
import { Card, Grid } from "../../ui/parts";
import { Await, Problem, Warnings } from "../../ui/states";
import { zone } from "../../zone";
import { filterHref } from "../search/Facets";
import {
  BEFORE,
  columnTitle,
  figureColumns,
  figureText,
  leadColumn,
  leadMeasure,
  measureColumns,
  type Question,
} from "./question";

const TABLE_ROWS_MAX = 1000;
const TOO_FINE = new ApiError("too many intervals to draw; choose a longer one, or a shorter range");

/** On a dashboard, a panel refreshes, has actions of its own, and shows its own warnings. */
export const Board = createContext<{ refreshMs?: number; actions?: ComponentChildren }>({});

function CsvButton({ name, columns, rows }: { name: string; columns: string[]; rows?: StatsRow[] }) {
  function save() {
    const link = document.createElement("a");
    const zoned = (row: StatsRow) => (columns[0] === "time" ? { ...row, time: inZone(String(row.time), zone()) } : row);
    link.href = URL.createObjectURL(new Blob([csv(columns, rows?.map(zoned) ?? [])], { type: "text/csv" }));
    link.download = `${name.toLowerCase().replace(/\W+/g, "-")}.csv`;
    link.click();
    URL.revokeObjectURL(link.href);
  }
  return (
    <button type="button" class="bare" disabled={!rows?.length} onClick={save}>
      <Icon name="download" />
      CSV
    </button>
  );
}

function StatsTable({
  scope,
  keys,
  figures,
  lead,
  table,
}: {
  scope: Scope;
  keys: string[];
  figures: string[];
  /** The figure that the bars show. */
  lead: string;
  table: Table;
}) {
  const { rows } = table;
  const most = rows.reduce((most, row) => Math.max(most, Number(row[lead])), Number.MIN_VALUE);
  const cell = (key: string, { [key]: value = null }: StatsRow) => {
    if (key === "time") return toSecond(String(value), zone());
    const name = visible(groupName([value]));
    return (
      <a class="clip" title={name} href={value === null ? undefined : filterHref(scope, table, key, value)}>
        {name}
      </a>
    );
  };
  return (
    <div class="stats">
      <Grid columns={[...keys, ...figures.map((column) => `#${columnTitle(column)}`)]}>
        {rows.slice(0, TABLE_ROWS_MAX).map((row) => (
          <tr key={JSON.stringify(keys.map((key) => row[key]))}>
            {keys.map((key, index) => (
              <th
                key={key}
                scope="row"
                class={index === keys.length - 1 ? `bar ${toneOf(row[key]) ?? ""}` : undefined}
                style={{ "--share": Math.max(0, Number(row[lead]) / most) }}
              >
                {cell(key, row)}
              </th>
            ))}
            {figures.map((column) => (
              <td key={column} class="figure">
                {figureText(column, row[column])}
              </td>
            ))}
          </tr>
        ))}
      </Grid>
      {rows.length > TABLE_ROWS_MAX && <div class="edge">The CSV has all {number(rows.length)} rows.</div>}
    </div>
  );
}

interface PanelProps {
  title: string;
  scope: Scope;
  question: Question;
}

export function TopPanel({ title, scope, question, top }: PanelProps & { top: string }) {
  const board = useContext(Board);
  const params = { ...question, top, check_case: true };
  const loaded = useLoad([scope, params], (signal) => stats(scope, params, signal), board.refreshMs);
  const keys = listed(question.by);
  const figures = figureColumns(question);
  const actions = (
    <>
      <CsvButton name={title} columns={[...keys, ...figures]} rows={loaded.data?.rows} />
      {board.actions}
    </>
  );
  return (
    <Card title={title} actions={actions}>
      {board.refreshMs && <Warnings texts={loaded.data?.warnings} />}
      <Await loaded={loaded}>
        {(table) => (
          <StatsTable scope={scope} keys={keys} figures={figures} lead={leadColumn(question)} table={table} />
        )}
      </Await>
    </Card>
  );
}

function OverTime(props: PanelProps & { loaded: Loaded<Timeline | null>; plot?: Plot; lines?: boolean }) {
  const { title, scope, question, loaded, plot, lines } = props;
  const board = useContext(Board);
  const [asTable, setAsTable] = useState(false);
  const keys = ["time", ...listed(question.by)];
  const figures = figureColumns(question);
  const actions = (
    <>
      {loaded.data && <span class="muted">every {loaded.data.every}</span>}
      <button type="button" class="bare" aria-pressed={asTable} onClick={() => setAsTable(!asTable)}>
        Table
      </button>
      <CsvButton name={title} columns={[...keys, ...figures]} rows={loaded.data?.rows} />
      {board.actions}
    </>
  );
  return (
    <Card class={board.refreshMs ? "" : "full"} title={title} actions={actions}>
      {board.refreshMs && <Warnings texts={loaded.data?.warnings} />}
      <Await loaded={loaded}>
        {(data) => {
          if (!data) return <div class="edge">No events in this range.</div>;
          if (asTable)
            return <StatsTable scope={scope} keys={keys} figures={figures} lead={leadColumn(question)} table={data} />;
          return plot ? (
            <TimeChart plot={plot} label={title} heightPx={230} lines={lines} />
          ) : (
            <Problem error={TOO_FINE} />
          );
        }}
      </Await>
    </Card>
  );
}

export function TrafficPanel({
  title,
  scope,
  fields,
  every,
}: {
  title: string;
  scope: Scope;
  fields: FieldList;
  every?: string;
}) {
  const { loaded, plot, by } = useHistogram(scope, fields, every);
  return <OverTime title={title} scope={scope} question={{ by }} loaded={loaded} plot={plot} />;
}

export function TimePanel({ title, scope, question, every, top }: PanelProps & { every?: string; top: string }) {
  // A line would run straight across intervals that have no row.
  const fill = Boolean(question.compare && !question.by);
  const params = { ...question, every, top: question.by && top, fill, check_case: Boolean(question.by) };
  const loaded = useLoad([scope, params], (signal) => timeline(scope, params, signal), useContext(Board).refreshMs);
  const measure = leadMeasure(question);
  const plot = useMemo(() => {
    const groups = listed(question.by);
    const lead = leadColumn(question);
    const shown = measure === "percentiles" && !question.compare ? measureColumns(question).slice(0, 3) : [lead];
    const ungrouped = question.compare ? [lead, BEFORE + lead] : shown;
    if (!loaded.data) return undefined;
    return plotOf(loaded.data, (row) =>
      groups.length
        ? [[groupName(groups.map((field) => row[field])), row[lead]]]
        : ungrouped.map((column) => [columnTitle(column), row[column]]),
    );
  }, [loaded.data]);
  // Only counts and sums add up, so only they are stacked.
  const lines = Boolean((measure && measure !== "sum") || (question.compare && !question.by));
  return <OverTime title={title} scope={scope} question={question} loaded={loaded} plot={plot} lines={lines} />;
}

/** Counts, sums and percentiles, as charts and tables. With no question asked, it opens on what suits the log. */

import { useState } from "preact/hooks";
import { address, change, type Scope, scopeOf } from "../../address";
import { useLoad } from "../../api/hooks";
import { stats } from "../../api/stats";
import type { FieldList, Session } from "../../api/types";
import { ComparePicker, comparedSpan } from "../../controls/ComparePicker";
import { LogHead, useFields } from "../../controls/LogHead";
import { QueryBar } from "../../controls/QueryBar";
import { TimePicker } from "../../controls/TimePicker";
import { isQueryable } from "../../text/query";
import { command, rangeFlags } from "../../text/quote";
import { CopyCommand } from "../../ui/Copy";
import { Field, type Option } from "../../ui/forms";
import { Tiles } from "../../ui/parts";
import { Await, Warnings } from "../../ui/states";
import { KeepActions } from "../alerts/Actions";
import { groupableFields } from "../search/Facets";
import { NothingFound } from "../search/Search";
import { TimePanel, TopPanel, TrafficPanel } from "./panels";
import {
  BEFORE,
  columnTitle,
  figureColumns,
  figureText,
  leadColumn,
  leadMeasure,
  MEASURES,
  measureColumns,
  type Question,
  questionOf,
} from "./question";

const TOP = "8";
const MEASURE_OPTIONS: Option[] = [
  ["", "Count"],
  ["sum", "Sum"],
  ["avg", "Average"],
  ["percentiles", "Percentiles"],
  ["distinct", "Distinct values"],
  ["min", "Minimum"],
  ["max", "Maximum"],
  ["ratio", "Share that matches"],
];
const ACCESS_TOTALS: Question = { sum: "bytes", distinct: "client,path" };
const ACCESS_TITLES: [string, string][] = [
  ["count", "Requests"],
  ["sum_bytes", "Sent"],
  ["distinct_client", "Clients"],
  ["distinct_path", "Paths"],
];
const ACCESS_TOPS = { Statuses: "status", "Top paths": "path", "Top clients": "client", "Top referers": "referer" };

function RatioField({ query }: { query: string }) {
  const [text, setText] = useState(query);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        change({ ratio: text.trim() });
      }}
      onFocusOut={() => change({ ratio: text.trim() })}
    >
      <Field label="the query" code value={text} onChange={setText} />
    </form>
  );
}

function Builder({ log, question, fields }: { log: string; question: Question; fields: FieldList }) {
  const { every = "", top = TOP } = address.value;
  const groupable = groupableFields(log, fields);
  const numeric = fields.fields
    .filter(({ name, type }) => type === "number" && isQueryable(name))
    .map(({ name }) => name);
  const measure = leadMeasure(question);
  const failure = groupable.includes("status") && numeric.includes("status") ? "status>=500" : "level>=error";
  const fieldsFor = (chosen: string) => (chosen === "ratio" ? [failure] : chosen === "distinct" ? groupable : numeric);
  function setMeasure(chosen: string) {
    const offered = fieldsFor(chosen);
    // A status is a number, but nobody wants its sum.
    const field =
      offered.find((name) => name === (measure && question[measure])) ?? offered.find((name) => name !== "status");
    change(Object.fromEntries(MEASURES.map((name) => [name, name === chosen ? (field ?? offered[0]) : ""])));
  }
  const measures = MEASURE_OPTIONS.filter(([name = ""]) => !name || name === measure || fieldsFor(name).length);
  const setter = (key: string) => (value: string) => change({ [key]: value });
  return (
    <div class="builder">
      <Field label="Show" options={measures} value={measure ?? ""} onChange={setMeasure} />
      {measure === "ratio" && <RatioField key={question.ratio} query={question.ratio ?? ""} />}
      {measure && measure !== "ratio" && (
        <Field label="of" options={fieldsFor(measure)} value={question[measure] ?? ""} onChange={setter(measure)} />
      )}
      <Field label="by" options={[["", "nothing"], ...groupable]} value={question.by ?? ""} onChange={setter("by")} />
      <Field
        label="every"
        options={[["", "auto"], "1m", "5m", "1h", "6h", "1d", "7d"]}
        value={every}
        onChange={setter("every")}
      />
      <Field label="top" options={["3", TOP, "20", "100"]} value={top} onChange={setter("top")} />
      {question.by && figureColumns(question).length > 1 && (
        <Field
          label="ranked by"
          options={figureColumns(question).map((column) => [column, columnTitle(column)])}
          value={question.sort ?? ""}
          onChange={setter("sort")}
        />
      )}
    </div>
  );
}

function Opening({ scope, fields }: { scope: Scope; fields: FieldList }) {
  const { every, top = TOP } = address.value;
  const access = fields.format === "access";
  const likeliest = groupableFields(scope.log, fields).filter((field) => field !== "message");
  const tops = access ? Object.entries(ACCESS_TOPS) : likeliest.slice(0, 4).map((field) => [`By ${field}`, field]);
  return (
    <>
      <TrafficPanel title={access ? "Traffic" : "Events over time"} scope={scope} fields={fields} every={every} />
      {tops.map(([title = "", by]) => (
        <TopPanel key={by} title={title} scope={scope} question={{ by }} top={top} />
      ))}
    </>
  );
}

function Answered({ scope, question }: { scope: Scope; question: Question }) {
  const { every, top = TOP } = address.value;
  const lead = leadColumn(question);
  const all = !question.by && !question.compare && leadMeasure(question) === "percentiles";
  const subject = all ? `percentiles of ${question.percentiles}` : columnTitle(lead);
  const title = `${subject.charAt(0).toUpperCase()}${subject.slice(1)} over time${question.by ? `, by ${question.by}` : ""}`;
  const { sort = "count" } = question;
  const ranked =
    sort === "count"
      ? `The commonest values of ${question.by}`
      : `Values of ${question.by}, ranked by ${columnTitle(sort)}`;
  return (
    <>
      <TimePanel title={title} scope={scope} question={question} every={every} top={top} />
      {question.by && (
        <div class="full">
          <TopPanel title={ranked} scope={scope} question={question} top={top} />
        </div>
      )}
    </>
  );
}

export function Report({ user }: { user: Session }) {
  const scope = scopeOf(address.value);
  const question = questionOf(address.value, comparedSpan());
  const asked = Object.values(question).some(Boolean);
  const fields = useFields(scope.log);
  const [round, setRound] = useState(0);
  const accessOpening = !asked && fields.data?.format === "access";
  const overall = accessOpening ? ACCESS_TOTALS : { ...question, by: "", sort: "", ascending: "" };
  const totals = useLoad([scope, overall, round], (signal) => stats(scope, overall, signal));
  const titles = accessOpening
    ? ACCESS_TITLES
    : ["count", ...measureColumns(overall)].map((column): [string, string] => [column, columnTitle(column)]);

  const { every, top } = address.value;
  const sort = question.sort !== "count" && question.sort;
  const flags = {
    ...rangeFlags(scope, Boolean(address.value.every)),
    ...question,
    sort,
    ascending: Boolean(sort && question.ascending),
    every,
    top: question.by && (top ?? TOP),
  };
  return (
    <>
      <LogHead>
        <KeepActions user={user} scope={scope} question={question} />
        <CopyCommand text={command("stats", [scope.log, scope.q], flags)} />
      </LogHead>
      <div class="tools">
        <QueryBar label="Filter" fields={fields.data?.fields} error={totals.error} onRun={() => setRound(round + 1)} />
        <TimePicker />
        <ComparePicker />
      </div>
      <div class="sheet">
        <Await loaded={fields}>
          {(fields) => (
            <>
              <Builder log={scope.log} question={question} fields={fields} />
              {!totals.error?.at && (
                <Await loaded={totals}>
                  {({ rows: [row], warnings }) => (
                    <>
                      <Warnings texts={warnings} />
                      {row?.count || row?.before_count ? (
                        <div class="panels">
                          <Tiles
                            figures={titles.map(([column, title]) => [
                              title,
                              figureText(column, row[column]),
                              question.compare && `${figureText(column, row[BEFORE + column])} before`,
                            ])}
                          />
                          {asked ? (
                            <Answered scope={scope} question={question} />
                          ) : (
                            <Opening scope={scope} fields={fields} />
                          )}
                        </div>
                      ) : (
                        <NothingFound scope={scope} title="Nothing to count" />
                      )}
                    </>
                  )}
                </Await>
              )}
            </>
          )}
        </Await>
      </div>
    </>
  );
}

/** Making an alert from a search or a report, or changing one. */

import { useState } from "preact/hooks";
import { address, href, open } from "../../address";
import { get } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Alert, Channel, Session } from "../../api/types";
import { isOwner } from "../../session";
import { Field, Form, type Option, Ticks, useTexts } from "../../ui/forms";
import { Card, Sheet } from "../../ui/parts";
import { Await } from "../../ui/states";
import { columnTitle, leadColumn, MEASURES, measureColumns } from "../report/question";
import { projectPrefix, useSaving } from "./saving";
import { TrialChart } from "./TrialChart";
import { alertPath } from "./words";

const NEW_PATTERNS = "new patterns";
const OPERATORS: Option[] = [
  [">", "above"],
  [">=", "at least"],
  ["<", "below"],
  ["<=", "at most"],
];
const WINDOWS = ["1m", "5m", "15m", "1h", "6h", "1d"];
const HOLDS: Option[] = [["", "no time"], "1m", "2m", "5m", "15m"];
const STEPS = ["1s", "5s", "15s", "1m", "5m"];

function Editor({ user, from, channels }: { user: Session; from: Partial<Alert>; channels: Channel[] }) {
  const measures = Object.fromEntries(MEASURES.map((name) => [name, from[name] ?? ""]));
  const [, column = leadColumn(measures), operator = ">", limit = "0"] =
    /^(.*?)\s*([<>]=?)\s*(.*)$/.exec(from.when ?? "") ?? [];
  const { log = "*", q = "", by = "", over = "5m", check_every = "15s" } = from;
  const { texts, bind } = useTexts({
    name: from.name ?? projectPrefix(log, user),
    ...{ q, by, over, check_every, operator, limit },
    column: from.new_patterns ? NEW_PATTERNS : column,
    held: from.for ?? "",
  });
  const [notify, setNotify] = useState(from.notify ?? (channels.length === 1 ? channels.map(({ name }) => name) : []));
  const { save, overrule } = useSaving();
  const new_patterns = texts.column === NEW_PATTERNS;
  const condition = {
    ...measures,
    by: texts.by.trim(),
    when: texts.column + texts.operator + texts.limit.trim(),
    for: texts.held || null,
  };
  const cleared = Object.fromEntries(Object.keys(condition).map((key) => [key, null]));
  const settings = {
    log,
    q: texts.q.trim(),
    over: texts.over,
    check_every: texts.check_every,
    new_patterns,
    ...(new_patterns ? cleared : condition),
  };
  async function submit() {
    const body = { ...settings, notify };
    const { name } = await (from.name
      ? save<Alert>("PATCH", alertPath(from.name), body)
      : save<Alert>("POST", "alerts", { name: texts.name.trim(), ...body }));
    open(href({ view: "alerts", name }));
  }
  const columns = ["count", ...measureColumns(measures)].map((name): Option => [name, columnTitle(name)]);
  return (
    <>
      <Card title={`On ${log}`}>
        <Form
          class="padded"
          submit={from.name ? "Save" : "Add the alert"}
          action={submit}
          onCancel={() => history.back()}
        >
          <div class="settings">
            {!from.name && <Field label="Name" required hint="PROJECT/NAME" {...bind("name")} />}
            <Field label="Query" code placeholder="every line" {...bind("q")} />
            {!new_patterns && <Field label="For each" code placeholder="all together; or @agent" {...bind("by")} />}
          </div>
          <div class="settings">
            <Field label="Fire on" options={[...columns, NEW_PATTERNS]} {...bind("column")} />
            {!new_patterns && <Field label="When it is" options={OPERATORS} {...bind("operator")} />}
            {!new_patterns && <Field label="Limit" required {...bind("limit")} />}
          </div>
          <div class="settings">
            <Field label="Over the last" options={WINDOWS} {...bind("over")} />
            {!new_patterns && <Field label="Holding for" options={HOLDS} {...bind("held")} />}
            <Field label="Check every" options={STEPS} {...bind("check_every")} />
          </div>
          <Ticks legend="Notify" options={channels.map(({ name }) => name)} chosen={notify} onChange={setNotify}>
            {channels.length === 0 && (
              <span class="muted">
                There is no channel yet.{" "}
                {isOwner(user) ? (
                  <a href={href({ view: "admin", tab: "channels" })}>Add one</a>
                ) : (
                  "An admin of all projects can add one."
                )}
              </span>
            )}
          </Ticks>
          {overrule}
        </Form>
      </Card>
      <TrialChart settings={{ learn: from.learn, ...settings }} />
    </>
  );
}

export function AlertEditor({ user }: { user: Session }) {
  const { name } = address.value;
  const loaded = useLoad(address.value, async (signal) => ({
    from: name ? await get<Alert>(alertPath(name), {}, signal) : (address.value as Partial<Alert>),
    channels: (await get<{ channels: Channel[] }>("channels", {}, signal)).channels,
  }));
  return (
    <Sheet title={name ? `Alert ${name}` : "New alert"}>
      <Await loaded={loaded}>{(data) => <Editor user={user} {...data} />}</Await>
    </Sheet>
  );
}

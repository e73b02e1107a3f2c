/** Changing, pausing and removing logs. */

import { useState } from "preact/hooks";
import { address, change, href, hrefWith } from "../../address";
import { get, queryString, send } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import type { Log } from "../../api/types";
import { SettingFields } from "../../controls/SettingFields";
import { useLogs } from "../../shell/logs";
import * as settings from "../../text/settings";
import { Confirm, Form, useTexts } from "../../ui/forms";
import { Badge, Card, Grid, Labels } from "../../ui/parts";
import { Await, Empty, Problem } from "../../ui/states";

function pathOf({ name }: Log): string {
  return `logs/${encodeURIComponent(name)}`;
}

function Editor({ log, changed }: { log: Log; changed(): void }) {
  const [before] = useState(() => settings.textsOf(log));
  const { texts, bind } = useTexts(before);
  const close = () => change({ log: "" });
  async function save() {
    await send("PATCH", pathOf(log), settings.changedSettings(texts, before));
    changed();
    close();
  }
  return (
    <Card title={`Settings of ${log.name}`}>
      <Form class="padded" submit="Save" action={save} onCancel={close}>
        <h3>Collecting</h3>
        <SettingFields settings={[...settings.COLLECTING, ...settings.COLLECTING_DETAILS]} bind={bind} />
        <h3>Parsing</h3>
        <SettingFields settings={[...settings.FORMAT, ...settings.FORMAT_DETAILS]} bind={bind} />
      </Form>
    </Card>
  );
}

function LogRow({ log, changed }: { log: Log; changed(): void }) {
  const [purge, setPurge] = useState(false);
  const { busy, error, run } = useAction();
  const verb = log.paused ? "Resume" : "Pause";
  const toggle = () => run(() => send("PATCH", pathOf(log), { paused: !log.paused }).then(changed));
  const remove = () => send("DELETE", pathOf(log) + queryString({ purge })).then(changed);
  return (
    <tr>
      <th scope="row">
        <a href={href({ view: "tail", log: log.name })}>{log.name}</a> {log.paused && <Badge tone="warn">paused</Badge>}
        <Problem error={error} />
      </th>
      <td class="paths">
        {log.paths?.length ? <code>{log.paths.join("\n")}</code> : <span class="muted">imports only</span>}
      </td>
      <td>{Object.keys(log.agents ?? {}).length ? <Labels labels={log.agents ?? {}} /> : "all"}</td>
      <td>{log.pattern ? "pattern" : (log.format ?? "auto")}</td>
      <td>{log.retain}</td>
      <td class="actions">
        <a class="button" href={hrefWith({ log: log.name })} aria-label={`Settings of ${log.name}`}>
          Settings
        </a>
        <button type="button" aria-label={`${verb} ${log.name}`} aria-busy={busy} onClick={toggle}>
          {verb}
        </button>
        <Confirm verb="Remove" what={log.name} action={remove}>
          <p>Agents stop reading its files, and it can no longer be searched. The files themselves stay.</p>
          <label class="row">
            <input type="checkbox" checked={purge} onChange={() => setPurge(!purge)} />
            Delete its stored lines at once
          </label>
        </Confirm>
      </td>
    </tr>
  );
}

export function Logs() {
  const overview = useLogs();
  const loaded = useLoad(null, (signal) => get<{ logs: Log[] }>("logs", {}, signal));
  function changed() {
    loaded.reload();
    overview.reload();
  }
  const add = (
    <a class="button primary" href={href({ view: "add" })}>
      Add a log
    </a>
  );
  return (
    <Await loaded={loaded}>
      {({ logs }) => {
        const edited = logs.find(({ name }) => name === address.value.log);
        if (edited) return <Editor key={edited.name} log={edited} changed={changed} />;
        if (logs.length === 0) {
          return (
            <Empty icon="logs" title="No logs yet">
              {add}
            </Empty>
          );
        }
        return (
          <Card title="Logs" actions={add}>
            <Grid columns={["Name", "Paths", "Agents", "Format", "Kept for", ""]}>
              {logs.map((log) => (
                <LogRow key={log.name} log={log} changed={changed} />
              ))}
            </Grid>
          </Card>
        );
      }}
    </Await>
  );
}

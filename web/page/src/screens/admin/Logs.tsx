/** Changing, pausing and removing logs. */

import { useState } from "preact/hooks";
import { address, href, hrefWith } from "../../address";
import { get, send } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import type { Log, LogList, RemovedLog, Session } from "../../api/types";
import { looksAfter } from "../../session";
import { useLogs } from "../../shell/logs";
import { toSecond } from "../../text/time";
import { Confirm } from "../../ui/Confirm";
import { Tick } from "../../ui/forms";
import { Age, Badge, Card, Grid, Labels } from "../../ui/parts";
import { Await, Empty, Problem } from "../../ui/states";
import { zone } from "../../zone";
import { AfterSaving, Editor, isRule, type Saved } from "./LogSettings";
import { type Change, deletion, Loss, make, pathOf } from "./loss";

/** The id keeps it from hitting another log that has taken the name meanwhile. */
function removal(log: Log | RemovedLog, purge: boolean): Change {
  return { method: "DELETE", path: pathOf(log), params: { purge, id: log.id } };
}

function LogRow({ log, changed }: { log: Log; changed(): void }) {
  const [purge, setPurge] = useState(false);
  const { busy, error, run } = useAction();
  const verb = log.paused ? "Resume" : "Pause";
  const toggle = () => run(() => send("PATCH", pathOf(log), { paused: !log.paused }).then(changed));
  const remove = () => make(removal(log, purge)).then(changed);
  return (
    <tr>
      <th scope="row">
        <a href={href({ view: "tail", log: log.name })}>{log.name}</a> {log.paused && <Badge tone="warn">paused</Badge>}
        {isRule(log) && <Badge tone="info">rule</Badge>}
        {log.rule && <p class="muted">from {log.rule}</p>}
        <Problem error={error} />
      </th>
      <td class="paths">
        {log.paths.length > 0 && <code>{log.paths.join("\n")}</code>}
        {log.journal && <p>the journal{log.units.length > 0 && ` of ${log.units.join(", ")}`}</p>}
        {!log.journal && log.paths.length === 0 && <span class="muted">what is sent or imported</span>}
      </td>
      <td data-before="Agents: ">
        {Object.keys(log.agents ?? {}).length ? <Labels labels={log.agents ?? {}} /> : "all"}
      </td>
      <td data-before="Format: ">{log.pattern ? "pattern" : (log.format ?? "auto")}</td>
      <td data-before="Kept for: ">{log.retain}</td>
      <td class="actions">
        <a class="button" href={hrefWith({ log: log.name })} aria-label={`Settings of ${log.name}`}>
          Settings
        </a>
        <button type="button" aria-label={`${verb} ${log.name}`} aria-busy={busy} onClick={toggle}>
          {verb}
        </button>
        <Confirm verb="Remove" what={log.name} action={remove} onClose={() => setPurge(false)}>
          <p>Agents stop reading its files. The files themselves stay.</p>
          {isRule(log) && <p>All the logs that the rule has added are removed with it.</p>}
          {log.rule && (
            <p>The rule {log.rule} adds it anew while agents have its files. To stop collecting those, pause it.</p>
          )}
          <Tick label="Delete its stored lines at once" checked={purge} onChange={setPurge} />
          {purge ? (
            <Loss change={removal(log, true)} words={deletion} />
          ) : (
            <p>
              Readers can still search and download its lines by its name, until they are {log.retain} old. You can
              delete them sooner under “Removed logs”.
            </p>
          )}
        </Confirm>
      </td>
    </tr>
  );
}

function Removed({ logs, changed }: { logs: RemovedLog[]; changed(): void }) {
  return (
    <Card title="Removed logs">
      <Grid columns={["Name", "Removed", "Readable until", ""]}>
        {logs.map((log) => (
          <tr key={log.id}>
            <th scope="row">
              <a href={href({ view: "search", log: log.name })}>{log.name}</a>
            </th>
            <td data-before="Removed ">
              <Age time={log.removed} />
            </td>
            <td data-before="Readable until ">{toSecond(log.expires, zone())}</td>
            <td class="actions">
              <Confirm
                verb="Delete"
                what={`the lines of ${log.name}`}
                action={() => make(removal(log, true)).then(changed)}
              >
                <Loss change={removal(log, true)} words={deletion} />
              </Confirm>
            </td>
          </tr>
        ))}
      </Grid>
    </Card>
  );
}

export function Logs({ user }: { user: Session }) {
  const overview = useLogs();
  const loaded = useLoad(null, (signal) => get<LogList>("logs", {}, signal));
  const [saved, setSaved] = useState<Saved>();
  function changed(saved?: Saved) {
    setSaved(saved);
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
      {({ logs: plain, rules, removed }) => {
        const logs = [...rules, ...plain].filter(({ name }) => looksAfter(user, name));
        const edited = logs.find(({ name }) => name === address.value.log);
        if (edited) return <Editor key={edited.name} log={edited} onSaved={changed} />;
        return (
          <>
            {saved && <AfterSaving saved={saved} onSaved={changed} />}
            {logs.length === 0 ? (
              <Empty icon="logs" title="No logs yet">
                {add}
              </Empty>
            ) : (
              <Card title="Logs" actions={add}>
                <Grid columns={["Name", "Paths", "Agents", "Format", "Kept for", ""]}>
                  {logs.map((log) => (
                    <LogRow key={log.name} log={log} changed={() => changed()} />
                  ))}
                </Grid>
              </Card>
            )}
            {removed.length > 0 && <Removed logs={removed} changed={() => changed()} />}
          </>
        );
      }}
    </Await>
  );
}

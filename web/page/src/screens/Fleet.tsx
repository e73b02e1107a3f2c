/** Every agent and its files, the worst first. */

import { useState } from "preact/hooks";
import { address, change, href } from "../address";
import { get } from "../api/client";
import { useLoad } from "../api/hooks";
import type { FileStatus, Session, Status } from "../api/types";
import { number, plural, size } from "../text/format";
import { fileTone, type Health, worstFirst } from "../text/health";
import { visible } from "../text/segments";
import { Age, Badge, Finder, Grid, includesText, Labels, Sheet, Tiles } from "../ui/parts";
import { Await, Empty, Warnings } from "../ui/states";

const POLL_MS = 3000;
const FILES_SHOWN_MAX = 200;
/** This many agents start unfolded: the worst. */
const OPEN_MAX = 5;

function FileRow({ file, connected }: { file: FileStatus; connected: boolean }) {
  // What an absent agent last said of a file is no reassurance.
  const tone = connected ? fileTone(file) : "quiet";
  return (
    <tr>
      <td>
        <code>{visible(file.file || file.path)}</code>
        {file.reason && <p class={`tone ${tone}`}>{visible(file.reason)}</p>}
      </td>
      <td>
        <a href={href({ view: "tail", log: file.log, agent: file.agent })}>{file.log}</a>
      </td>
      <td>
        <Badge tone={tone}>{file.state}</Badge>
      </td>
      <td class="figure">{size(file.size)}</td>
      <td class={`figure ${file.lag ? "" : "muted"}`}>{size(file.lag)}</td>
      <td class={`figure ${file.gaps ? "tone warn" : "muted"}`}>
        {number(file.gaps)}
        {file.last_gap && (
          <>
            , last <Age time={file.last_gap} />
          </>
        )}
      </td>
    </tr>
  );
}

function AgentCard({
  health: { agent, files, lag, tone, verdict },
  prominent,
}: {
  health: Health;
  prominent: boolean;
}) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? prominent;
  const pinned = agent.pinned_bytes
    ? [`it holds ${size(agent.pinned_bytes)} of deleted files open to finish them`]
    : [];
  return (
    <details
      class="card agent"
      aria-label={agent.name}
      open={open}
      onToggle={({ currentTarget }) => currentTarget.open !== open && setChosen(currentTarget.open)}
    >
      <summary>
        <h2>{visible(agent.name)}</h2>
        <Badge tone={tone}>{verdict}</Badge>
        <Labels labels={agent.labels} />
        <span class="facts muted">
          {!agent.connected && (
            <span>
              seen <Age time={agent.last_seen} />
            </span>
          )}
          <span>{plural(files.length, "file")}</span>
          <span>{size(lag)} behind</span>
          <span>version {visible(agent.version || "unknown")}</span>
        </span>
      </summary>
      {open && <Warnings texts={[...agent.warnings, ...pinned]} />}
      {open && files.length > 0 && (
        <Grid columns={["File", "Log", "State", "#Size", "#Lag", "#Gaps"]}>
          {files.slice(0, FILES_SHOWN_MAX).map((file) => (
            <FileRow key={`${file.log} ${file.path} ${file.file}`} file={file} connected={agent.connected} />
          ))}
        </Grid>
      )}
      {files.length === 0 && <div class="edge">It reports no files.</div>}
      {files.length > FILES_SHOWN_MAX && (
        <div class="edge">
          These are the worst {FILES_SHOWN_MAX}. <code>logweir status</code> lists all.
        </div>
      )}
    </details>
  );
}

function Agents({ status, find, user }: { status: Status; find: string; user: Session }) {
  const all = worstFirst(status);
  const described = ({ agent, files, verdict }: Health) =>
    [agent.name, agent.version, verdict, ...Object.entries(agent.labels).map((pair) => pair.join("="))]
      .concat(files.map((file) => `${file.log} ${file.file}`))
      .join("\n");
  const shown = find ? all.filter((health) => includesText(described(health), find)) : all;
  const troubles = [
    ...status.masters
      .filter(({ up }) => !up)
      .map(({ name, error }) => `master ${name} is down: ${error ?? "no answer"}`),
    ...status.logs.filter(({ held }) => held).map(({ name, held }) => `${name} is held back: ${held}`),
  ];
  const active = all.filter(({ agent }) => !agent.revoked);
  const totals = {
    Connected: `${number(active.filter(({ agent }) => agent.connected).length)} of ${number(active.length)}`,
    "Need a look": number(active.filter(({ tone }) => tone !== "good").length),
    Files: number(status.files.length),
    "Not yet stored": size(active.reduce((sum, { lag }) => sum + lag, 0)),
  };
  return (
    <>
      <Warnings texts={troubles} />
      {all.length > 0 && <Tiles figures={Object.entries(totals)} />}
      {shown.map((health, index) => (
        <AgentCard key={health.agent.name} health={health} prominent={index < OPEN_MAX && !health.agent.revoked} />
      ))}
      {shown.length === 0 && (
        <Empty icon="fleet" title={all.length ? "No agent matches" : "No agents yet"}>
          {all.length === 0 && user.role === "admin" && <a href={href({ view: "add" })}>Join one</a>}
        </Empty>
      )}
    </>
  );
}

export function Fleet({ user }: { user: Session }) {
  const { find = "" } = address.value;
  const loaded = useLoad(null, (signal) => get<Status>("status", {}, signal), POLL_MS);
  const finder = (
    <Finder label="Find an agent, label or file" value={find} onChange={(find) => change({ find }, "replace")} />
  );
  return (
    <Sheet title="Fleet" actions={finder}>
      <Await loaded={loaded}>{(status) => <Agents status={status} find={find} user={user} />}</Await>
    </Sheet>
  );
}

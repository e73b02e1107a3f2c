/** Every agent and its files, the worst first, every sender, and the masters if there are several. */

import { useState } from "preact/hooks";
import { address, change, href } from "../address";
import { get } from "../api/client";
import { useLoad } from "../api/hooks";
import type { FileStatus, Session, Status } from "../api/types";
import { isOwner } from "../session";
import { number, plural, size } from "../text/format";
import { fileTone, type Health, worstFirst } from "../text/health";
import { visible } from "../text/segments";
import { Age, Badge, Card, Finder, Grid, includesText, Labels, Sheet, Tiles } from "../ui/parts";
import { Await, Empty, Warnings } from "../ui/states";
import { Masters } from "./Masters";
import { Senders } from "./Senders";

const POLL_MS = 3000;
const TROUBLE_SHOWN = 6;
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
      <td class={`figure ${file.trouble.includes("gap") ? "tone warn" : "muted"}`}>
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

function AgentCard({ health, prominent, showsMaster }: { health: Health; prominent: boolean; showsMaster: boolean }) {
  const { agent, files, lag, findings } = health;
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
        {findings.map(({ tone, text }) => (
          <Badge key={text} tone={tone}>
            {text}
          </Badge>
        ))}
        <Labels labels={agent.labels} />
        {agent.projects.length > 0 && <span class="muted">only for {agent.projects.join(", ")}</span>}
        <span class="facts muted">
          {!agent.connected && agent.last_seen && (
            <span>
              seen <Age time={agent.last_seen} />
            </span>
          )}
          {showsMaster && <span>at {agent.master}</span>}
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

/** The list on which `logweir status --check` fails. */
function Trouble({ lines }: { lines: string[] }) {
  const [isWhole, setWhole] = useState(false);
  if (lines.length === 0) return null;
  const more = lines.length > TROUBLE_SHOWN && (
    <button type="button" class="bare" aria-pressed={isWhole} onClick={() => setWhole(!isWhole)}>
      Show all {lines.length}
    </button>
  );
  return (
    <Card class="trouble" title="What is wrong" actions={more}>
      <Warnings texts={isWhole ? lines : lines.slice(0, TROUBLE_SHOWN)} />
    </Card>
  );
}

function Agents({ status, find, user }: { status: Status; find: string; user: Session }) {
  const all = worstFirst(status);
  const described = ({ agent, files, findings }: Health) =>
    [
      agent.name,
      agent.version,
      agent.master,
      ...findings.map(({ text }) => text),
      ...Object.entries(agent.labels).map((pair) => pair.join("=")),
    ]
      .concat(files.map((file) => `${file.log} ${file.file}`))
      .join("\n");
  const shown = find ? all.filter((health) => includesText(described(health), find)) : all;
  const senders = status.senders.filter(({ name, log, protocol }) => includesText(`${name} ${log} ${protocol}`, find));
  const active = all.filter(({ agent }) => !agent.revoked);
  const totals = {
    Connected: `${number(active.filter(({ agent }) => agent.connected).length)} of ${number(active.length)}`,
    "Agents that need a look": number(active.filter(({ isTroubled }) => isTroubled).length),
    Files: number(status.files.length),
    "Not yet stored": size(active.reduce((sum, { lag }) => sum + lag, 0)),
  };
  return (
    <>
      {all.length > 0 && <Tiles figures={Object.entries(totals)} />}
      <Trouble lines={status.trouble} />
      <Masters masters={status.masters} mayChange={isOwner(user)} />
      {shown.map((health, index) => (
        <AgentCard
          key={health.agent.name}
          health={health}
          prominent={index < OPEN_MAX && !health.agent.revoked}
          showsMaster={status.masters.length > 1}
        />
      ))}
      {senders.length > 0 && <Senders senders={senders} />}
      {shown.length + senders.length === 0 && (
        <Empty icon="fleet" title={all.length + status.senders.length ? "No agent matches" : "No agents yet"}>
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

/** The reader's projects and logs, with how each is doing. */

import { useState } from "preact/hooks";
import { href } from "../address";
import type { LogOverview, Session, Supply } from "../api/types";
import { Sparkline } from "../charts/Sparkline";
import { byProject, shortName, useLogs, useSupply } from "../shell/logs";
import { inPageWords } from "../text/cures";
import { compact, percent, plural, size, sum } from "../text/format";
import { visible } from "../text/segments";
import { verdictOf } from "../text/supply";
import { Icon } from "../ui/Icon";
import { Age, Badge, Card, Finder, Grid, includesText, Sheet } from "../ui/parts";
import { Await, Empty, Warnings } from "../ui/states";
import { JoinAgent } from "./add/JoinAgent";
import { Firing } from "./alerts/Alerts";

/** A few odd lines are normal. Past this share, the format is probably wrong. */
const UNPARSED_SHARE_MAX = 0.05;

function LogRow({ log, supply }: { log: LogOverview; supply?: Supply }) {
  const { state, tone, title } = verdictOf(supply && [supply]);
  const isTroubled = state === "stopped" || state === "partial";
  const errors = sum(log.minute_errors);
  const to = (view: string) => href({ view, log: log.name });
  return (
    <tr>
      <th scope="row">
        <a href={to("tail")}>{shortName(log)}</a>{" "}
        <span class="muted" title={log.read_as ?? undefined}>
          {log.format}
        </span>{" "}
        {isTroubled && <Badge tone={tone}>{title.toLowerCase()}</Badge>}{" "}
        {log.paused && <Badge tone="warn">paused</Badge>}{" "}
        {log.gaps > 0 && <Badge tone="warn">{plural(log.gaps, "gap")}</Badge>}{" "}
        {log.unparsed > log.events * UNPARSED_SHARE_MAX && <Badge>{percent(log.unparsed, log.events)} unparsed</Badge>}
        {isTroubled && <p class={`why tone ${tone}`}>{visible(inPageWords(supply?.reasons.join("; ") ?? ""))}</p>}
      </th>
      <td>
        <Sparkline
          events={log.minute_events}
          errors={log.minute_errors}
          title={`${plural(sum(log.minute_events), "event")} in the last hour`}
        />
      </td>
      <td class={`figure ${errors ? "tone error" : "muted"}`} data-unit={errors === 1 ? " error" : " errors"}>
        {compact(errors)}
      </td>
      <td class="figure">{compact(log.events_per_second)}/s</td>
      <td class="figure">
        <Age time={log.last_arrival} />
      </td>
      <td
        class="figure"
        title={`${size(log.raw_bytes)} of text in ${size(log.stored_bytes)}`}
        data-unit={log.events === 1 ? " event" : " events"}
      >
        {compact(log.events)}
      </td>
      <td class="actions">
        <a class="button bare" href={to("search")}>
          Search
        </a>
        <a class="button bare" href={to("report")}>
          Report
        </a>
      </td>
    </tr>
  );
}

function NoLogs({ user }: { user: Session }) {
  if (user.role !== "admin") {
    return (
      <Empty icon="logs" title="No logs yet">
        <p>Your projects have no logs. An admin can add one.</p>
      </Empty>
    );
  }
  return (
    <div class="welcome">
      <Empty icon="logs" title="No logs yet">
        <p>Run an agent on a server, then choose the files that it should send.</p>
      </Empty>
      <Card title="1. Join an agent">
        <JoinAgent user={user} />
      </Card>
      <Card title="2. Choose a file">
        <div class="padded">
          <a class="button primary" href={href({ view: "add" })}>
            <Icon name="plus" />
            Add your first log
          </a>
        </div>
      </Card>
    </div>
  );
}

export function Home({ user }: { user: Session }) {
  const loaded = useLogs();
  const supply = useSupply("*");
  const supplies = new Map(supply.data?.logs.map((one) => [one.log, one]));
  const isUnknown = supply.error && !loaded.error && Boolean(loaded.data?.length);
  const [sought, setSought] = useState("");
  const finder = Boolean(loaded.data?.length) && <Finder label="Find a log" value={sought} onChange={setSought} />;
  return (
    <Sheet title="Logs" actions={finder}>
      <Firing user={user} />
      {loaded.warning && <Warnings texts={[loaded.warning]} />}
      {isUnknown && <Warnings texts={[`Whether lines can arrive is not known: ${supply.error?.message}`]} />}
      <Await loaded={loaded}>
        {(logs) => {
          if (logs.length === 0) return <NoLogs user={user} />;
          const projects = byProject(logs.filter(({ name }) => includesText(name, sought)));
          if (projects.length === 0) return <Empty icon="search" title="No log has that name" />;
          return projects.map(([project, members]) => (
            <Card
              key={project}
              class="project"
              title={project || "Without a project"}
              actions={
                project && (
                  <a class="button bare" href={href({ view: "tail", log: `${project}/*` })}>
                    Tail all
                  </a>
                )
              }
            >
              <Grid columns={["Log", "Last hour", "#Errors", "#Rate", "#Last line", "#Events", ""]}>
                {members.map((log) => (
                  <LogRow key={log.name} log={log} supply={supplies.get(log.name)} />
                ))}
              </Grid>
            </Card>
          ));
        }}
      </Await>
    </Sheet>
  );
}

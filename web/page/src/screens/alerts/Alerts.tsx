/** Alerts, the firing ones first, and one of them with its history. */

import { address, href, open } from "../../address";
import { get, send } from "../../api/client";
import { type Loaded, useAction, useLoad } from "../../api/hooks";
import type { Alert, AlertWithHistory, Session, Warned } from "../../api/types";
import { LogText } from "../../lines/LogText";
import { plural } from "../../text/format";
import { visible } from "../../text/segments";
import { toSecond } from "../../text/time";
import { Confirm } from "../../ui/Confirm";
import { type Option, Options } from "../../ui/forms";
import { Age, Badge, Card, Grid, Sheet } from "../../ui/parts";
import { Await, Empty, Problem, Warnings } from "../../ui/states";
import { zone } from "../../zone";
import { alertPath, groupText, ruleText, stateTone, valueText } from "./words";

const POLL_MS = 3000;
const MUTES: Option[] = [
  ["", "Mute…"],
  ["15m", "for 15 minutes"],
  ["1h", "for an hour"],
  ["8h", "for 8 hours"],
  ["1d", "for a day"],
  ["7d", "for a week"],
];

function useAlerts(): Loaded<Alert[]> {
  return useLoad(null, async (signal) => (await get<{ alerts: Alert[] }>("alerts", {}, signal)).alerts, POLL_MS);
}

/** A notification's link names the server's public address, which need not be the one that this reader uses. */
function local(link: string): string {
  return `./${new URL(link).search}`;
}

function doubtsOf({ reason, trouble }: Alert): string[] {
  return [...(reason ? [`cannot be judged: ${reason}`] : []), ...trouble].map((doubt) => `It ${doubt}`);
}

function Mute({ alert: { name, muted_until }, changed }: { alert: Alert; changed(): void }) {
  const { error, run } = useAction();
  const mute = (span?: string) => run(() => send("POST", `${alertPath(name)}/mute`, { for: span }).then(changed));
  return (
    <>
      <Problem error={error} />
      {muted_until ? (
        <button type="button" aria-label={`Unmute ${name}`} onClick={() => mute()}>
          Unmute
        </button>
      ) : (
        <select aria-label={`Mute ${name}`} value="" onInput={(event) => mute(event.currentTarget.value)}>
          <Options options={MUTES} value="" />
        </select>
      )}
    </>
  );
}

function Rows({ alerts, user, changed }: { alerts: Alert[]; user: Session; changed(): void }) {
  return (
    <div class="alerts">
      <Grid columns={["State", "Alert", "#Value", ""]}>
        {alerts.map((alert) => (
          <tr key={alert.name}>
            <td>
              <Badge tone={stateTone(alert.state)}>{alert.state}</Badge>
            </td>
            <th scope="row">
              <a href={href({ view: "alerts", name: alert.name })}>{alert.name}</a>{" "}
              {alert.firing > 1 && <Badge>{plural(alert.firing, "group")}</Badge>}{" "}
              {alert.muted_until && <Badge>muted until {toSecond(alert.muted_until, zone()).slice(0, 16)}</Badge>}
              <p class="why muted mono">{ruleText(alert)}</p>
              {doubtsOf(alert).map((doubt) => (
                <p key={doubt} class="why tone warn">
                  {visible(doubt)}
                </p>
              ))}
            </th>
            <td
              class="figure"
              data-before="Value "
              title={alert.checked ? `At ${toSecond(alert.checked, zone())}` : undefined}
            >
              {valueText(alert.value)}
            </td>
            <td class="actions">{user.role === "admin" && <Mute alert={alert} changed={changed} />}</td>
          </tr>
        ))}
      </Grid>
    </div>
  );
}

/** For Home: the alerts that fire, and those that could not tell if they should. */
export function Firing({ user }: { user: Session }) {
  const loaded = useAlerts();
  const shown = loaded.data?.filter(({ state }) => state === "firing" || state === "unknown") ?? [];
  if (shown.length === 0) return loaded.data?.length ? <Problem error={loaded.error} /> : null;
  return (
    <Card
      title="Alerts"
      actions={
        <a class="button bare" href={href({ view: "alerts" })}>
          All alerts
        </a>
      }
    >
      <Rows alerts={shown} user={user} changed={loaded.reload} />
    </Card>
  );
}

function Groups({ alert: { groups, firing } }: { alert: Alert }) {
  return (
    <Card title="What fires">
      <Grid columns={["Group", "#Value when it fired", "Since", ""]}>
        {groups.map(({ group, value, since, examples, link }) => (
          <tr key={groupText(group)}>
            <td class="paths mono">
              <b>{groupText(group) || "all lines"}</b>
              {examples.map((example, index) => (
                <p key={index} class="muted">
                  <LogText text={example} />
                </p>
              ))}
            </td>
            <td class="figure" data-before="Value ">
              {valueText(value)}
            </td>
            <td>
              <Age time={since} />
            </td>
            <td class="actions">
              <a class="button" href={local(link)}>
                Show the lines
              </a>
            </td>
          </tr>
        ))}
      </Grid>
      {firing > groups.length && <div class="edge">And {plural(firing - groups.length, "more group")}.</div>}
    </Card>
  );
}

function History({ alert: { history } }: { alert: AlertWithHistory }) {
  return (
    <Card title="History">
      <Grid columns={[`Time (${zone()})`, "What", "Detail"]}>
        {history.map(({ time, what, detail, link }, index) => (
          <tr key={index}>
            <td class="muted">{toSecond(time, zone())}</td>
            <td>
              <Badge tone={stateTone(what)}>{what}</Badge>
            </td>
            <td class="paths">{link ? <a href={local(link)}>{visible(detail)}</a> : visible(detail)}</td>
          </tr>
        ))}
      </Grid>
      {history.length === 0 && <div class="edge">Nothing has happened yet.</div>}
    </Card>
  );
}

function One({ name, user }: { name: string; user: Session }) {
  const loaded = useLoad(name, (signal) => get<AlertWithHistory & Warned>(alertPath(name), {}, signal), POLL_MS);
  const remove = () => send("DELETE", alertPath(name)).then(() => open(href({ view: "alerts" })));
  const actions = user.role === "admin" && (
    <div class="row">
      <a class="button" href={href({ view: "alert", name })}>
        Settings
      </a>
      <Confirm verb="Remove" what={name} action={remove}>
        <p>Its history goes with it. If it is firing, nobody is told that it has ended.</p>
      </Confirm>
    </div>
  );
  return (
    <Sheet title={`Alert ${name}`} actions={actions}>
      <Await loaded={loaded}>
        {(alert) => (
          <>
            <Warnings texts={alert.warnings} />
            <Card title={`Notifies ${alert.notify?.join(", ")}`}>
              <Rows alerts={[alert]} user={user} changed={loaded.reload} />
            </Card>
            {alert.firing > 0 && <Groups alert={alert} />}
            <History alert={alert} />
          </>
        )}
      </Await>
    </Sheet>
  );
}

function All({ user }: { user: Session }) {
  const loaded = useAlerts();
  return (
    <Sheet title="Alerts">
      <Await loaded={loaded}>
        {(alerts) =>
          alerts.length ? (
            <Card title={plural(alerts.length, "alert")}>
              <Rows alerts={alerts} user={user} changed={loaded.reload} />
            </Card>
          ) : (
            <Empty icon="bell" title="No alerts yet">
              <p>An admin makes one with “Alert on this”, in Search or Report.</p>
            </Empty>
          )
        }
      </Await>
    </Sheet>
  );
}

export function Alerts({ user }: { user: Session }) {
  const { name } = address.value;
  return name ? <One name={name} user={user} /> : <All user={user} />;
}

/** Looking after logweir. An admin of some projects gets only their logs; an admin of all gets the rest. */

import { address, href } from "../../address";
import { get, send } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Agent, Change, Session } from "../../api/types";
import { isOwner } from "../../session";
import { visible } from "../../text/segments";
import { toSecond } from "../../text/time";
import { Confirm } from "../../ui/Confirm";
import { Age, Badge, Card, Grid, Labels, Sheet, Tabs } from "../../ui/parts";
import { Await } from "../../ui/states";
import { zone } from "../../zone";
import { JoinAgent } from "../add/JoinAgent";
import { Accounts } from "./Accounts";
import { Channels } from "./Channels";
import { Logs } from "./Logs";

const AGENTS_POLL_MS = 3000;
const CHANGES_SHOWN = 500;

function Agents({ user }: { user: Session }) {
  const loaded = useLoad(null, (signal) => get<{ agents: Agent[] }>("agents", {}, signal), AGENTS_POLL_MS);
  const revoke = (name: string) => send("DELETE", `agents/${encodeURIComponent(name)}`).then(loaded.reload);
  return (
    <>
      <Card title="Invite agents">
        <JoinAgent user={user} />
      </Card>
      <Card title="Agents">
        <Await loaded={loaded}>
          {({ agents }) => (
            <Grid columns={["Name", "State", "Labels", "Last seen", ""]}>
              {agents.map(({ name, connected, revoked, labels, last_seen, trouble }) => (
                <tr key={name}>
                  <th scope="row">{visible(name)}</th>
                  <td>
                    {revoked ? (
                      <Badge>revoked</Badge>
                    ) : (
                      <Badge tone={trouble ? "error" : connected ? "good" : "warn"}>
                        {trouble ?? (connected ? "connected" : "master down")}
                      </Badge>
                    )}
                  </td>
                  <td>
                    <Labels labels={labels} />
                  </td>
                  <td>{connected ? "now" : last_seen ? <Age time={last_seen} /> : "unknown"}</td>
                  <td class="actions">
                    {!revoked && (
                      <Confirm verb="Revoke" what={name} action={() => revoke(name)}>
                        <p>It is disconnected at once, and needs an invite to join again. What it has sent stays.</p>
                      </Confirm>
                    )}
                  </td>
                </tr>
              ))}
            </Grid>
          )}
        </Await>
        {loaded.data?.agents.length === 0 && <div class="edge">No agents yet.</div>}
      </Card>
    </>
  );
}

function Audit() {
  const loaded = useLoad(null, (signal) => get<{ changes: Change[] }>("audit", { limit: CHANGES_SHOWN }, signal));
  const count = loaded.data?.changes.length;
  return (
    <Card title="Who changed what">
      <Await loaded={loaded}>
        {({ changes }) => (
          <Grid columns={[`Time (${zone()})`, "Who", "Action", "Target", "Detail"]}>
            {changes.map(({ time, who, kind, action, target, detail }, index) => (
              <tr key={index}>
                <td class="muted">{toSecond(time, zone())}</td>
                <td>
                  {visible(who)} {kind && <Badge>{kind}</Badge>}
                </td>
                <td>{visible(action)}</td>
                <th scope="row">{visible(target)}</th>
                <td class="paths">
                  <code class="muted">{visible(detail)}</code>
                </td>
              </tr>
            ))}
          </Grid>
        )}
      </Await>
      {count === 0 && <div class="edge">Nothing has been changed yet.</div>}
      {count === CHANGES_SHOWN && <div class="edge">These are the latest {CHANGES_SHOWN}.</div>}
    </Card>
  );
}

export function Admin({ user }: { user: Session }) {
  const titles = isOwner(user) ? ["Logs", "Users", "Tokens", "Agents", "Channels", "Audit"] : ["Logs"];
  const tab = titles.map((title) => title.toLowerCase()).find((name) => name === address.value.tab) ?? "logs";
  const tabs = titles.map((title) => {
    const name = title.toLowerCase();
    return { title, href: href({ view: "admin", tab: name }), current: name === tab };
  });
  return (
    <Sheet title="Admin" actions={<Tabs label="What to look after" tabs={tabs} />}>
      {tab === "logs" && <Logs />}
      {(tab === "users" || tab === "tokens") && <Accounts key={tab} kind={tab} />}
      {tab === "agents" && <Agents user={user} />}
      {tab === "channels" && <Channels />}
      {tab === "audit" && <Audit />}
    </Sheet>
  );
}

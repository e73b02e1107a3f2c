/** Inviting, limiting, revoking and forgetting agents, and withdrawing invites. */

import { useState } from "preact/hooks";
import { get, send } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Agent, Invite, Session, Warned } from "../../api/types";
import { visible } from "../../text/segments";
import { toSecond } from "../../text/time";
import { Confirm } from "../../ui/Confirm";
import { Age, Badge, Card, Grid, Labels } from "../../ui/parts";
import { Await, Warnings } from "../../ui/states";
import { zone } from "../../zone";
import { JoinAgent } from "../add/JoinAgent";
import { chosenOf, Projects, projectsOf } from "./Projects";

const POLL_MS = 3000;

type Change = (method: "POST" | "PATCH" | "DELETE", step?: string, body?: object) => Promise<void>;

function Limit({ agent, change }: { agent: Agent; change: Change }) {
  const [chosen, setChosen] = useState(chosenOf(agent.projects));
  return (
    <Confirm
      verb="Limit"
      what={agent.name}
      isHarmless
      onClose={() => setChosen(chosenOf(agent.projects))}
      action={async () => change("PATCH", "", { projects: projectsOf(chosen) })}
    >
      <p>It collects only these projects' logs, and only their admins can browse its folders.</p>
      <Projects chosen={chosen} onChange={setChosen} />
    </Confirm>
  );
}

function AgentRow({ agent, change }: { agent: Agent; change: Change }) {
  const { name, connected, revoked, labels, projects, last_seen, trouble } = agent;
  return (
    <tr>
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
      <td data-before="Projects: ">{projects.join(", ") || <i>all</i>}</td>
      <td>{connected ? "now" : last_seen ? <Age time={last_seen} /> : "unknown"}</td>
      <td class="actions">
        {revoked ? (
          <Confirm key="forget" verb="Forget" what={name} action={() => change("POST", "/forget")}>
            <p>It leaves the lists. Its lines stay, without its labels. Its old invite does not bring it back.</p>
          </Confirm>
        ) : (
          <>
            <Limit key={projects.join()} agent={agent} change={change} />
            <Confirm verb="Revoke" what={name} action={() => change("DELETE")}>
              <p>It is disconnected at once, and needs an invite to join again. What it has sent stays.</p>
            </Confirm>
          </>
        )}
      </td>
    </tr>
  );
}

function Invites() {
  const loaded = useLoad(null, (signal) => get<{ invites: Invite[] }>("invites", {}, signal), POLL_MS);
  if (loaded.data?.invites.length === 0) return null;
  return (
    <Card title="Invites">
      <Await loaded={loaded}>
        {({ invites }) => (
          <Grid columns={["Id", "State", `Ends (${zone()})`, "Agents", "Projects", "Labels", ""]}>
            {invites.map(({ id, state, expires, uses, agents, projects, labels }) => (
              <tr key={id}>
                <th scope="row">
                  <code>{id}</code>
                </th>
                <td>
                  <Badge tone={state === "valid" ? "good" : "quiet"}>{state}</Badge>
                </td>
                <td class="muted">{toSecond(expires, zone())}</td>
                <td data-before="Agents: ">{uses === null ? agents : `${agents} of ${uses}`}</td>
                <td data-before="Projects: ">{projects.join(", ") || <i>all</i>}</td>
                <td>
                  <Labels labels={labels} />
                </td>
                <td class="actions">
                  {state !== "withdrawn" && (
                    <Confirm
                      verb="Withdraw"
                      what={id}
                      action={() => send("DELETE", `invites/${id}`).then(loaded.reload)}
                    >
                      <p>
                        Nobody can join with it any more. Its agents stay, but need another if they lose their state.
                      </p>
                    </Confirm>
                  )}
                </td>
              </tr>
            ))}
          </Grid>
        )}
      </Await>
    </Card>
  );
}

export function Agents({ user }: { user: Session }) {
  const loaded = useLoad(null, (signal) => get<{ agents: Agent[] }>("agents", {}, signal), POLL_MS);
  const [warnings, setWarnings] = useState<string[]>();
  function changer(name: string): Change {
    return async (method, step = "", body = undefined) => {
      const answer = await send<Warned>(method, `agents/${encodeURIComponent(name)}${step}`, body);
      setWarnings(answer.warnings?.map((warning) => `${name}: ${warning}`));
      loaded.reload();
    };
  }
  return (
    <>
      <Card title="Invite agents">
        <JoinAgent user={user} />
      </Card>
      <Card title="Agents">
        <Warnings texts={warnings} />
        <Await loaded={loaded}>
          {({ agents }) => (
            <Grid columns={["Name", "State", "Labels", "Projects", "Last seen", ""]}>
              {agents.map((agent) => (
                <AgentRow key={agent.name} agent={agent} change={changer(agent.name)} />
              ))}
            </Grid>
          )}
        </Await>
        {loaded.data?.agents.length === 0 && <div class="edge">No agents yet.</div>}
      </Card>
      <Invites />
    </>
  );
}

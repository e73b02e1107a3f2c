/** Looking after logweir. An admin of some projects gets only their logs; an admin of all gets the rest. */

import { address, href } from "../../address";
import { get } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Change, Session } from "../../api/types";
import { isOwner } from "../../session";
import { visible } from "../../text/segments";
import { toSecond } from "../../text/time";
import { Badge, Card, Grid, Sheet, Tabs } from "../../ui/parts";
import { Await } from "../../ui/states";
import { zone } from "../../zone";
import { Accounts } from "./Accounts";
import { Agents } from "./Agents";
import { Channels } from "./Channels";
import { Logs } from "./Logs";

const CHANGES_SHOWN = 500;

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
  const titles = isOwner(user) ? ["Logs", "Users", "Groups", "Tokens", "Agents", "Channels", "Audit"] : ["Logs"];
  const tab = titles.map((title) => title.toLowerCase()).find((name) => name === address.value.tab) ?? "logs";
  const tabs = titles.map((title) => {
    const name = title.toLowerCase();
    return { title, href: href({ view: "admin", tab: name }), current: name === tab };
  });
  return (
    <Sheet title="Admin" actions={<Tabs label="What to look after" tabs={tabs} />}>
      {tab === "logs" && <Logs user={user} />}
      {(tab === "users" || tab === "groups" || tab === "tokens") && <Accounts key={tab} kind={tab} />}
      {tab === "agents" && <Agents user={user} />}
      {tab === "channels" && <Channels />}
      {tab === "audit" && <Audit />}
    </Sheet>
  );
}

/** Where alerts go. */

import { useState } from "preact/hooks";
import { get, send } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import type { Channel } from "../../api/types";
import { Confirm } from "../../ui/Confirm";
import { Field, Form, type Option, useTexts } from "../../ui/forms";
import { Badge, Card, Grid } from "../../ui/parts";
import { Await, Problem } from "../../ui/states";

const KINDS: Option[] = [
  ["webhook", "Webhook"],
  ["slack", "Slack"],
  ["alertmanager", "Alertmanager"],
  ["email", "Mail"],
];

function Row({ channel: { name, kind, to }, changed }: { channel: Channel; changed(): void }) {
  const { busy, error, run } = useAction();
  const [isTested, setTested] = useState(false);
  const path = `channels/${encodeURIComponent(name)}`;
  return (
    <tr>
      <th scope="row">
        {name} {isTested && !busy && !error && <Badge tone="good">test delivered</Badge>}
        <Problem error={error} />
      </th>
      <td>{kind}</td>
      <td class="paths mono">{to}</td>
      <td class="actions">
        <button
          type="button"
          aria-label={`Test ${name}`}
          aria-busy={busy}
          onClick={() => run(() => send("POST", `${path}/test`).then(() => setTested(true)))}
        >
          Test
        </button>
        <Confirm verb="Remove" what={name} action={() => send("DELETE", path).then(changed)}>
          <p>Its address is forgotten.</p>
        </Confirm>
      </td>
    </tr>
  );
}

export function Channels() {
  const loaded = useLoad(null, (signal) => get<{ channels: Channel[] }>("channels", {}, signal));
  const { texts, bind, reset } = useTexts({ name: "", kind: "webhook", address: "" });
  async function add() {
    await send("POST", "channels", { name: texts.name.trim(), [texts.kind]: texts.address });
    reset();
    loaded.reload();
  }
  return (
    <>
      <Card title="Add a channel">
        <Form class="inline padded" submit="Add a channel" action={add}>
          <Field label="Name" required {...bind("name")} />
          <Field label="Kind" options={KINDS} {...bind("kind")} />
          <Field
            label={texts.kind === "email" ? "Address" : "URL, which is not shown again"}
            required
            {...bind("address")}
          />
        </Form>
      </Card>
      <Card title="Channels">
        <Await loaded={loaded}>
          {({ channels }) =>
            channels.length ? (
              <Grid columns={["Name", "Kind", "To", ""]}>
                {channels.map((channel) => (
                  <Row key={channel.name} channel={channel} changed={loaded.reload} />
                ))}
              </Grid>
            ) : (
              <div class="edge">No channels yet.</div>
            )
          }
        </Await>
      </Card>
    </>
  );
}

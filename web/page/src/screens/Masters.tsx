/** How each master stands. An admin of all projects drains and removes them here. */

import { useState } from "preact/hooks";
import { send } from "../api/client";
import type { Master, Warned } from "../api/types";
import { number, size } from "../text/format";
import type { Tone } from "../text/tone";
import { Confirm } from "../ui/Confirm";
import { Badge, Card, Grid } from "../ui/parts";
import { Warnings } from "../ui/states";

const TONES: Record<string, Tone> = { up: "good", draining: "info" };

export function Masters({ masters, mayChange }: { masters: Master[]; mayChange: boolean }) {
  const [warnings, setWarnings] = useState<string[]>();
  function actionFor({ id, name, state }: Master) {
    const ask = (method: "POST" | "DELETE", step: string) => async () =>
      setWarnings((await send<Warned>(method, `masters/${id}${step}`)).warnings ?? []);
    return state === "up" ? (
      <Confirm verb="Drain" what={name} action={ask("POST", "/drain")}>
        <p>Its agents go to the other masters, and lose nothing. It takes none until it is resumed or restarted.</p>
      </Confirm>
    ) : state === "draining" ? (
      <Confirm verb="Resume" what={name} isHarmless action={ask("POST", "/resume")}>
        <p>It takes agents again. Those that have left stay where they are.</p>
      </Confirm>
    ) : (
      <Confirm verb="Remove" what={name} action={ask("DELETE", "")}>
        <p>Do this if it is gone for good. What it has stored stays, and nobody waits for it any more.</p>
      </Confirm>
    );
  }
  // One master needs no list. It stays after a removal, which may have warnings.
  if (masters.length < 2 && !warnings) return null;
  return (
    <Card title="Masters">
      <Warnings texts={warnings} />
      <Grid columns={["Master", "State", "#Agents", "#Hourly files", ""]}>
        {masters.map((master) => (
          <tr key={master.id}>
            <th scope="row">{master.name}</th>
            <td>
              <Badge tone={TONES[master.state] ?? "error"}>{master.state}</Badge>
            </td>
            <td class="figure" data-before="Agents: ">
              {number(master.agents)}
            </td>
            <td class="figure" data-before="Hourly files: ">
              {master.up ? size(master.spool_bytes) : "unknown"}
            </td>
            <td class="actions">{mayChange && actionFor(master)}</td>
          </tr>
        ))}
      </Grid>
    </Card>
  );
}

/** Those who push or send syslog. They keep no sessions, so all that is known is when each was last heard from. */

import { href } from "../address";
import type { Sender } from "../api/types";
import { number, plural } from "../text/format";
import { visible } from "../text/segments";
import { Age, Card, Grid } from "../ui/parts";

const SHOWN_MAX = 200;

function SenderRow({
  sender: { log, name, protocol, last_seen, lines, refusals, refusal, last_refused },
}: {
  sender: Sender;
}) {
  const isFailing = last_refused !== null && (last_seen === null || Date.parse(last_refused) >= Date.parse(last_seen));
  return (
    <tr>
      <th scope="row">
        {visible(name)}
        {refusal && (
          <p class={isFailing ? "tone error" : "muted"}>
            {plural(refusals, "push", "pushes")} refused, the last <Age time={last_refused} />: {visible(refusal)}
          </p>
        )}
      </th>
      <td>
        <a href={href({ view: "tail", log, agent: name })}>{log}</a>
      </td>
      <td>{protocol || <span class="muted">none yet</span>}</td>
      <td data-before="Last heard ">
        <Age time={last_seen} />
      </td>
      <td class="figure" data-before="Lines: ">
        {number(lines)}
      </td>
    </tr>
  );
}

export function Senders({ senders }: { senders: Sender[] }) {
  const refusedFirst = senders.toSorted((a, b) => Number(b.refusals > 0) - Number(a.refusals > 0));
  return (
    <Card title="Senders">
      <Grid columns={["Sender", "Log", "Protocol", "Last heard", "#Lines"]}>
        {refusedFirst.slice(0, SHOWN_MAX).map((sender) => (
          <SenderRow key={`${sender.log} ${sender.name} ${sender.protocol}`} sender={sender} />
        ))}
      </Grid>
      {senders.length > SHOWN_MAX && (
        <div class="edge">
          These are {SHOWN_MAX} of {number(senders.length)}. Find others by name.
        </div>
      )}
    </Card>
  );
}

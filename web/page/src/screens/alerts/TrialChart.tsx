/** When an alert would have fired. */

import { useMemo, useState } from "preact/hooks";
import { send } from "../../api/client";
import { useLoad, useSettled } from "../../api/hooks";
import type { Trial, Warned } from "../../api/types";
import type { Plot } from "../../charts/series";
import { TimeChart } from "../../charts/TimeChart";
import { plural } from "../../text/format";
import { toSecond } from "../../text/time";
import { type Option, Options } from "../../ui/forms";
import { Card, Grid } from "../../ui/parts";
import { Await, Warnings } from "../../ui/states";
import { zone } from "../../zone";
import { groupText, valueText } from "./words";

const TYPING_MS = 400;
const BARS_MAX = 120;
const FIRINGS_SHOWN = 10;
const RANGES: Option[] = [
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["1d", "Last 24 hours"],
  ["7d", "Last 7 days"],
];

/** A bar stands for several checks, and shows the worst of them, so that no firing is lost between two pixels. */
function plotOf({ points, since, step_ms }: Trial, isBelow: boolean): Plot {
  const each = Math.max(1, Math.ceil(points.length / BARS_MAX));
  const bars = Array.from({ length: Math.ceil(points.length / each) }, (_, bar) =>
    points.slice(bar * each, (bar + 1) * each),
  );
  const values = (firing: boolean) =>
    bars.map((checks) => {
      const known = checks.flatMap(({ value }) => value ?? []);
      const isShown = known.length > 0 && checks.some((check) => check.firing) === firing;
      return isShown ? (isBelow ? Math.min : Math.max)(...known) : null;
    });
  const [fromMs, stepMs] = [Date.parse(since), step_ms * each];
  const series = [
    { name: "quiet", colour: "chart-info", values: values(false) },
    { name: "firing", colour: "chart-error", values: values(true) },
  ];
  const span = { fromMs, toMs: fromMs + bars.length * stepMs };
  return { startsMs: bars.map((_, bar) => fromMs + bar * stepMs), stepMs, series, span, zone: zone(), strays: 0 };
}

function Outcome({ trial, isBelow }: { trial: Trial & Warned; isBelow: boolean }) {
  const plot = useMemo(() => plotOf(trial, isBelow), [trial]);
  const { firings, warnings } = trial;
  return (
    <>
      <Warnings texts={warnings} />
      {trial.points.length > 0 && (
        <TimeChart plot={plot} label="The alert's value over time" heightPx={180} lines still />
      )}
      <p class="padded" role="status">
        It would have fired {firings.length === 1 ? "once" : plural(firings.length, "time")}.
      </p>
      {firings.length > 0 && (
        <Grid columns={[`Fired (${zone()})`, "Resolved", "#Value", "Group"]}>
          {firings
            .slice(-FIRINGS_SHOWN)
            .reverse()
            .map(({ fired, resolved, value, group }) => (
              <tr key={fired + groupText(group)}>
                <td>{toSecond(fired, zone())}</td>
                <td>{resolved ? toSecond(resolved, zone()) : "not yet"}</td>
                <td class="figure">{valueText(value)}</td>
                <td class="paths mono">{groupText(group)}</td>
              </tr>
            ))}
        </Grid>
      )}
    </>
  );
}

export function TrialChart({ settings }: { settings: Record<string, unknown> }) {
  const [since, setSince] = useState("1d");
  const asked = useSettled(JSON.stringify(settings), TYPING_MS);
  const loaded = useLoad([asked, since], (signal) =>
    send<Trial>("POST", "alert-trials", { settings: JSON.parse(asked), since }, signal),
  );
  const picker = (
    <select aria-label="Range" value={since} onInput={(event) => setSince(event.currentTarget.value)}>
      <Options options={RANGES} value={since} />
    </select>
  );
  return (
    <Card title="When it would have fired" actions={picker}>
      <Await loaded={loaded}>
        {(trial) => <Outcome trial={trial} isBelow={String(settings.when).includes("<")} />}
      </Await>
    </Card>
  );
}

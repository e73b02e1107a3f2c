/** Chooses the address's range of time. */

import { useEffect, useRef, useState } from "preact/hooks";
import { address, change } from "../address";
import { prefs, zone } from "../prefs";
import { boundMs, spanMs, toSecond } from "../text/format";
import { Field, Form, useTexts } from "../ui/forms";
import { Icon } from "../ui/Icon";

const PRESETS = new Map([
  ["5m", "Last 5 minutes"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["", "All time"],
]);

/** An instant in the reader's zone; anything else as it was typed. */
function spelled(bound: string): string {
  return spanMs(bound) || !boundMs(bound) ? bound : toSecond(bound, prefs.value.utc);
}

function titleOf(since: string, until: string, tz?: string): string {
  const preset = until ? undefined : PRESETS.get(since);
  const [from = "", to = ""] = [since, until].map((bound) => (spanMs(bound) ? `${bound} ago` : spelled(bound)));
  const sameDay = to.length > 11 && from.slice(0, 11) === to.slice(0, 11);
  const foreign = tz && tz !== zone() && [since, until].some((bound) => bound && !boundMs(bound));
  return preset ?? `${from || "The start"} to ${sameDay ? to.slice(11) : to || "now"}${foreign ? ` (${tz})` : ""}`;
}

function Choices({ since, until, done }: { since: string; until: string; done(): void }) {
  const { texts, bind } = useTexts({ since: spelled(since), until: spelled(until) });
  function choose(since: string, until: string) {
    // The zone goes with the times, so that a link means the same to a reader elsewhere.
    const zoneless = [since, until].some((bound) => bound && !boundMs(bound));
    change({ since, until, tz: zoneless ? zone() : "" });
    done();
  }
  return (
    <div class="popup times">
      <div class="presets">
        {[...PRESETS].map(([age, title]) => (
          <button
            key={age}
            type="button"
            class="bare"
            aria-pressed={!until && age === since}
            onClick={() => choose(age, "")}
          >
            {title}
          </button>
        ))}
      </div>
      <Form submit="Apply" action={async () => choose(texts.since.trim(), texts.until.trim())}>
        <Field label="Since" placeholder="2026-03-01 14:00, or 2h" {...bind("since")} />
        <Field label="Until" placeholder="now" hint={`Times are in ${zone()}.`} {...bind("until")} />
      </Form>
    </div>
  );
}

export function TimePicker() {
  const { since = "", until = "", tz } = address.value;
  const [open, setOpen] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  function close() {
    setOpen(false);
    box.current?.querySelector("button")?.focus();
  }
  useEffect(() => {
    const leave = (event: Event) => box.current?.contains(event.target as Node) || setOpen(false);
    addEventListener("pointerdown", leave);
    return () => removeEventListener("pointerdown", leave);
  }, []);
  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Escape" || !open) return;
    event.preventDefault();
    close();
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only hears Escape from the controls inside
    <div class="picker" ref={box} onKeyDown={onKeyDown}>
      <button type="button" title="Time range" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="clock" />
        <span class="clip">{titleOf(since, until, tz)}</span>
      </button>
      {open && <Choices since={since} until={until} done={close} />}
    </div>
  );
}

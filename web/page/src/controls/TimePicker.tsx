/** Chooses the address's range of time. */

import { useEffect, useRef, useState } from "preact/hooks";
import { address, change } from "../address";
import { get } from "../api/client";
import { boundMs, spanMs, toSecond } from "../text/time";
import { Field, Form, useTexts } from "../ui/forms";
import { Icon } from "../ui/Icon";
import { zone } from "../zone";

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

/** An instant in the view's zone; anything else as it was typed. */
function spelled(bound: string): string {
  return spanMs(bound) || !boundMs(bound) ? bound : toSecond(bound, zone());
}

function titleOf(since: string, until: string): string {
  const preset = until ? undefined : PRESETS.get(since);
  const [from = "", to = ""] = [since, until].map((bound) => (spanMs(bound) ? `${bound} ago` : spelled(bound)));
  const sameDay = to.length > 11 && from.slice(0, 11) === to.slice(0, 11);
  return preset ?? `${from || "The start"} to ${sameDay ? to.slice(11) : to || "now"}`;
}

function Choices({ since, until, done }: { since: string; until: string; done(): void }) {
  const { texts, bind } = useTexts({ since: spelled(since), until: spelled(until) });
  function choose(since: string, until: string) {
    change({ since, until });
    done();
  }
  async function apply() {
    // An end that is left alone keeps its moment, also in the hour that the clocks repeat.
    const kept = (bound: string, text: string) => (text === spelled(bound) ? bound : text.trim());
    const range = { since: kept(since, texts.since), until: kept(until, texts.until) };
    await get("range", { ...range, tz: zone() });
    choose(range.since, range.until);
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
      <Form submit="Apply" action={apply}>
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
  useEffect(() => {
    // Days and typed times depend on the zone, so every view with a range names it.
    if (!tz) change({ tz: zone() }, "replace");
  }, [tz]);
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
      <button type="button" title={`Time range, in ${zone()}`} aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="clock" />
        <span class="clip">{titleOf(since, until)}</span>
        <small class="zone wide-only" aria-hidden>
          {zone()}
        </small>
      </button>
      {open && <Choices since={since} until={until} done={close} />}
    </div>
  );
}

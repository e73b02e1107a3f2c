/** What became of a message: each hop of its journey, and the verdict for each recipient. */

import { useLayoutEffect, useState } from "preact/hooks";
import { type Address, address, change, hrefWith, type Scope, scopeOf } from "../address";
import { collect } from "../api/client";
import { useLoad } from "../api/hooks";
import type { Journey, LogEvent } from "../api/types";
import { LogHead } from "../controls/LogHead";
import { TimePicker } from "../controls/TimePicker";
import { WithDrawer } from "../lines/EventDetail";
import { Lines } from "../lines/Lines";
import { prefs } from "../prefs";
import { toRow } from "../tail/row";
import { plural, toSecond, valueText } from "../text/format";
import { visible } from "../text/segments";
import { toneOf } from "../text/tone";
import { Options } from "../ui/forms";
import { Icon } from "../ui/Icon";
import { Badge } from "../ui/parts";
import { Await, Empty, Warnings } from "../ui/states";
import { NothingFound } from "./search/Search";

const JOURNEYS_MAX = 50;
const EXACT_KEYS = ["from", "to", "id", "message_id"] as const;

/** What is typed could be several things, so each is asked for and the answers are merged. */
async function trace({ q: _, ...range }: Scope, filters: Address, find: string, signal: AbortSignal) {
  const keys = find.includes("@") ? ["to", "from", "message_id"] : ["id", "message_id"];
  const guesses = find ? keys.map((key) => ({ [key]: find.replace(/^<(.+)>$/, "$1") })) : [{}];
  const answers = await Promise.all(
    guesses.map((guess) =>
      collect<{ journey: Journey }>("mail", { ...range, ...guess, ...filters, limit: JOURNEYS_MAX }, signal),
    ),
  );
  const all = answers.flatMap(({ items }) =>
    items.map(({ journey }) => [journey.events[0]?.position, journey] as const),
  );
  return {
    journeys: [...new Map(all).values()].sort((a, b) => Date.parse(b.time) - Date.parse(a.time)),
    more: answers.some(({ more }) => more),
    warnings: answers.flatMap(({ warnings }) => warnings),
  };
}

/** A hop is the stay of a message in one queue on one server. */
function hopsOf(events: LogEvent[]) {
  const hops = new Map<string, { host: string; id: string; events: LogEvent[] }>();
  for (const event of events) {
    const host = valueText(event.fields.host ?? event.agent);
    const id = valueText(event.fields.id ?? "not queued");
    const hop = hops.get(`${host} ${id}`) ?? { host, id, events: [] };
    hop.events.push(event);
    hops.set(`${host} ${id}`, hop);
  }
  return [...hops.values()];
}

function JourneyCard({ journey, alone }: { journey: Journey; alone: boolean }) {
  const [open, setOpen] = useState(alone);
  const hops = hopsOf(journey.events);
  return (
    <article class="card journey">
      <header>
        <h2 class="clip">{visible(journey.from === "" ? "<> (a bounce)" : (journey.from ?? "Unknown sender"))}</h2>
        {journey.message_id && <code class="muted clip">{visible(journey.message_id)}</code>}
        <time class="muted">{toSecond(journey.time, prefs.value.utc)}</time>
      </header>
      <ul class="recipients">
        {journey.recipients.map(({ to, status, relay, reply }) => (
          <li key={to}>
            <Badge tone={toneOf(status)}>{visible(status ?? "no verdict")}</Badge>
            <div>
              <b>{visible(to ?? "Unknown recipient")}</b>{" "}
              {relay && relay !== "none" && <span class="muted">via {visible(relay)}</span>}
              {reply && <p class="mono muted">{visible(reply)}</p>}
            </div>
          </li>
        ))}
        {journey.recipients.length === 0 && <li class="muted">No delivery has been logged.</li>}
      </ul>
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          {plural(hops.length, "hop")} <code class="muted">{visible(hops.map(({ id }) => id).join(" → "))}</code>
        </summary>
        <ol class="hops">
          {open &&
            hops.map(({ host, id, events }) => (
              <li key={host + id}>
                <h3>
                  {visible(host)} <code class="muted">{visible(id)}</code>
                </h3>
                <Lines rows={events.map(toRow)} wrap brief />
              </li>
            ))}
        </ol>
      </details>
    </article>
  );
}

export function Mail() {
  const { find = "", status = "" } = address.value;
  const scope = { ...scopeOf(address.value), q: "" };
  const exact = EXACT_KEYS.filter((key) => address.value[key]);
  const filters = { ...Object.fromEntries(exact.map((key) => [key, address.value[key]])), status };
  const asked = Boolean(find || status || exact.length);
  const loaded = useLoad([scope, filters, find], async (signal) => asked && trace(scope, filters, find, signal));
  const [text, setText] = useState(find);
  useLayoutEffect(() => setText(find), [find]);

  function submit(event: Event) {
    event.preventDefault();
    change({ find: text.trim(), at: "" });
    loaded.reload();
  }
  return (
    <>
      <LogHead />
      <div class="tools">
        <form class="query entry" onSubmit={submit}>
          <Icon name="search" />
          <input
            type="text"
            class="finder"
            aria-label="Address or id"
            placeholder="A sender, a recipient, a queue id or a message id"
            autocapitalize="off"
            spellcheck={false}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </form>
        {exact.map((key) => (
          <a key={key} class="button" title="Remove this filter" href={hrefWith({ [key]: "" })}>
            {key}={address.value[key]} <Icon name="close" />
          </a>
        ))}
        <select aria-label="Verdict" value={status} onInput={(event) => change({ status: event.currentTarget.value })}>
          <Options
            options={[["", "Any verdict"], "sent", "deferred", "bounced", "rejected", "expired"]}
            value={status}
          />
        </select>
        <TimePicker />
      </div>
      <WithDrawer>
        <div class="sheet">
          <Await loaded={loaded}>
            {(found) =>
              found ? (
                <>
                  <Warnings texts={found.warnings} />
                  {found.more && <Warnings texts={["There are more journeys than these; narrow the time range."]} />}
                  {found.journeys.map((journey) => (
                    <JourneyCard
                      key={journey.events[0]?.position}
                      journey={journey}
                      alone={found.journeys.length === 1}
                    />
                  ))}
                  {found.journeys.length === 0 && <NothingFound scope={scope} title="No message matches" />}
                </>
              ) : (
                <Empty icon="mail" title="Where did a message go?">
                  <p>Enter an address or an id to follow it from hop to hop.</p>
                  <a href={hrefWith({ status: "bounced" })}>Show what bounced</a>
                </Empty>
              )
            }
          </Await>
        </div>
      </WithDrawer>
    </>
  );
}
